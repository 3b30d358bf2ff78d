package dev.weft.target.jvm;

import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.weft.interrupt.Interrupts;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.List;

/** Writes one static method, which takes the frame and returns a status. */
final class MethodWriter {
    static final MethodTypeDesc TYPE = MethodTypeDesc.of(CD_int, Locals.FRAME);

    private final CodeBuilder code;
    private final ClassDesc owner;
    private final Locals locals;
    private final ScalarWriter scalars;
    private final VectorWriter vectors;
    private final boolean stoppable;

    MethodWriter(CodeBuilder code, ClassDesc owner, Layout layout, Layout.Usage usage, boolean stoppable) {
        this.stoppable = stoppable;
        this.code = code;
        this.owner = owner;
        locals = new Locals(code, layout, usage);
        scalars = new ScalarWriter(code, locals);
        vectors = new VectorWriter(code, locals, scalars);
    }

    static String name(int method) {
        return "part" + method;
    }

    void write(List<Step> steps) {
        locals.enter();
        block(steps);
        locals.exit();
        code.iconst_0().ireturn();
    }

    private void block(List<Step> steps) {
        for (Step step : steps) {
            switch (step) {
                case Step.Plain plain -> statement(plain.statement());
                case Step.Repeat repeat -> loop(repeat.loop(), repeat.body());
                case Step.Branch branch -> {
                    Label end = code.newLabel();
                    scalars.jumpUnless(branch.condition(), end);
                    block(branch.body());
                    code.labelBinding(end);
                }
                case Step.Slice slice -> locals.slice(slice);
                case Step.Invoke invoke -> {
                    Label passed = code.newLabel();
                    code.aload(0).invokestatic(owner, name(invoke.method()), TYPE);
                    code.dup().ifeq(passed).ireturn().labelBinding(passed).pop();
                }
            }
        }
    }

    /**
     * The test is of a difference, so that C2 sees no counted loop. It would trade each bounds check for some 25
     * instructions before the loop, which few loops here run long enough to repay, and take twice as long to compile.
     */
    private void loop(Statement.Loop loop, List<Step> body) {
        Label end = code.newLabel();
        locals.push(loop.begin());
        locals.pop(loop.counter());
        Label test = code.newBoundLabel();
        locals.push(loop.counter());
        locals.push(loop.end());
        code.lsub().lconst_0().lcmp().ifge(end);
        block(body);
        if (stoppable) {
            code.aload(0).invokevirtual(Locals.FRAME, "endTrip", MethodTypeDesc.of(CD_void));
        }
        locals.push(loop.counter());
        code.loadConstant(loop.step()).ladd();
        locals.pop(loop.counter());
        code.goto_(test).labelBinding(end);
    }

    private void statement(Statement statement) {
        switch (statement) {
            case Statement.Constant _ -> {}
            case Statement.Argument argument -> {
                code.aload(0).getfield(Locals.FRAME, "arguments", CD_long.arrayType());
                code.loadConstant(argument.position()).laload();
                locals.pop(argument.result());
            }
            case Statement.Compute compute -> {
                if (compute.result().isVector()) {
                    vectors.compute(compute);
                } else {
                    scalars.compute(compute);
                }
                locals.pop(compute.result());
            }
            case Statement.Call call -> scalars.call(call);
            case Statement.Broadcast broadcast -> vectors.broadcast(broadcast);
            case Statement.Ramp ramp -> vectors.ramp(ramp.result());
            case Statement.FirstLanes first -> vectors.firstLanes(first);
            case Statement.Fold fold -> vectors.fold(fold);
            case Statement.Assign assign -> {
                locals.push(assign.source());
                locals.pop(assign.variable());
            }
            case Statement.Locate locate -> {
                locals.push(locate.offset());
                code.loadConstant((long) locate.result().element().bytes()).lmul();
                locals.pop(locate.result().value());
            }
            case Statement.Load load -> {
                if (load.result().isVector()) {
                    vectors.load(load.result(), load.address(), null, load.mask());
                } else {
                    scalars.load(load);
                }
            }
            case Statement.LoadStrided load -> vectors.load(load.result(), load.address(), load.stride(), load.mask());
            case Statement.Store store -> {
                if (store.source().isVector()) {
                    vectors.store(store);
                } else {
                    scalars.store(store);
                }
            }
            case Statement.Prefetch _ -> {}
            case Statement.Check check -> check(check);
            case Statement.TileProduct product -> product(product);
            case Statement.Loop _, Statement.If _, Statement.TileTranspose _, Statement.OnGrid _ ->
                throw new IllegalStateException("not a plain step: " + statement);
        }
    }

    private void check(Statement.Check check) {
        Label passed = code.newLabel();
        locals.push(check.condition());
        code.l2i().ifne(passed).aload(0);
        locals.push(check.detail());
        code.invokevirtual(Locals.FRAME, "fail", MethodTypeDesc.of(CD_void, CD_long));
        code.loadConstant(check.status()).ireturn().labelBinding(passed);
    }

    private void product(Statement.TileProduct product) {
        code.aload(0).loadConstant(TileProducts.family(product.sums().element(), product.shape()));
        locals.pushMemoryFromFrame(product.left().buffer());
        locals.pushMemoryFromFrame(product.right().buffer());
        locals.pushMemoryFromFrame(product.sums().buffer());
        for (Value argument : TileProducts.arguments(product)) {
            locals.push(argument);
        }
        code.invokestatic(ClassDesc.of(TileProducts.class.getName()), "multiply", TileProducts.MULTIPLY);
        if (stoppable) {
            code.invokestatic(ClassDesc.of(Interrupts.class.getName()), "check", MethodTypeDesc.of(CD_void));
        }
    }
}
