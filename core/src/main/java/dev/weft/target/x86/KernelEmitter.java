package dev.weft.target.x86;

import static dev.weft.target.x86.InstructionSet.laneBytes;
import static dev.weft.target.x86.InstructionSet.width;
import static dev.weft.target.x86.assembler.Register.RAX;
import static dev.weft.target.x86.assembler.Register.RCX;

import dev.weft.graph.Operator;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.target.CompiledKernel;
import dev.weft.target.x86.assembler.Assembler;
import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Assembler.Plain;
import dev.weft.target.x86.assembler.Condition;
import dev.weft.target.x86.assembler.Label;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Memory;
import dev.weft.target.x86.assembler.Register;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns a kernel into a function: its entry and exits, its control flow, and the choice of emitter for the rest. */
final class KernelEmitter {
    /** The way out of a failed check, placed after the function so that passing one takes no jump. */
    private record Failure(Label label, int status, Operand detail) {}

    private static final int LOOP_ALIGNMENT = 32;

    private final Liveness liveness;
    private final Emitter emitter;
    private final Assembler assembler;
    private final IntegerEmitter integers;
    private final MaskEmitter masks;
    private final FloatEmitter floats;
    private final IntegerVectorEmitter integerVectors;
    private final CastEmitter casts;
    private final MemoryEmitter memory;
    private final List<Failure> failures = new ArrayList<>();

    /** Where every trip of a loop goes if the signal is set. Null unless the function is stoppable. */
    private final @Nullable Label stopped;

    private KernelEmitter(
            Assembler assembler,
            Kernel kernel,
            InstructionSet set,
            Liveness liveness,
            boolean vnni,
            boolean stoppable) {
        this.stopped = stoppable ? new Label() : null;
        this.liveness = liveness;
        this.emitter = new Emitter(assembler, set, liveness, kernel.valueCount(), vnni);
        this.assembler = assembler;
        this.integers = new IntegerEmitter(emitter);
        this.masks = new MaskEmitter(emitter);
        this.floats = new FloatEmitter(emitter, masks);
        this.integerVectors = new IntegerVectorEmitter(emitter, masks);
        this.casts = new CastEmitter(emitter, integers, integerVectors, masks);
        this.memory = new MemoryEmitter(emitter, integers, integerVectors, masks);
    }

    static byte[] emit(
            Assembler assembler,
            Kernel kernel,
            InstructionSet set,
            int registerLimit,
            boolean vnni,
            boolean stoppable) {
        Liveness liveness = new Liveness(kernel, set);
        Frame frame = new Frame(kernel.name(), kernel.bufferCount());
        RegisterAllocator.allocate(liveness, set, registerLimit, frame);
        return new KernelEmitter(assembler, kernel, set, liveness, vnni, stoppable).function(kernel, frame);
    }

    private byte[] function(Kernel kernel, Frame frame) {
        frame.open(assembler);
        if (stopped != null) {
            assembler.store(Frame.SIGNAL, Register.RSI, 8);
        }
        assembler.move(RCX, Frame.ARGUMENT);
        for (int buffer = 0; buffer < kernel.bufferCount(); buffer++) {
            assembler.move(RAX, new Memory(RCX, NativeKernel.bufferOffset(kernel.sizeCount(), buffer)));
            assembler.store(Frame.buffer(buffer), RAX, 8);
        }
        block(kernel.body());
        assembler.move(RAX, new Immediate(0));
        Label exit = new Label();
        assembler.bind(exit);
        assembler.plain(Plain.VZEROUPPER);
        frame.close(assembler);
        for (Failure failure : failures) {
            assembler.bind(failure.label);
            assembler.move(RCX, Frame.ARGUMENT);
            assembler.store(new Memory(RCX, 0), emitter.inRegister(failure.detail, RAX, 8), 8);
            assembler.move(RAX, new Immediate(failure.status));
            assembler.jump(exit);
        }
        if (stopped != null) {
            assembler.bind(stopped);
            assembler.move(RAX, new Immediate(CompiledKernel.STOPPED));
            assembler.jump(exit);
        }
        return assembler.finish();
    }

    private void block(List<Statement> statements) {
        for (int position = 0; position < statements.size(); position++) {
            Statement statement = statements.get(position);
            if (statement instanceof Statement.Load load
                    && position + 1 < statements.size()
                    && statements.get(position + 1) instanceof Statement.Broadcast next
                    && onlyFeeds(load, next)) {
                memory.loadSpread(next.result(), load.address());
                position++;
                continue;
            }
            switch (statement) {
                case Statement.Compute s -> compute(s.result(), s.operator(), s.arguments());
                case Statement.Constant s -> constant(s.result(), s.bits());
                case Statement.Argument s -> argument(s.result(), s.position());
                case Statement.Call s -> throw new IllegalStateException("machine code cannot call " + s.function());
                case Statement.Broadcast s -> broadcast(s.result(), s.scalar());
                case Statement.Ramp s ->
                    emitter.define(
                            s.result(), new Operand.Ramp(laneBytes(s.result().type())));
                case Statement.FirstLanes s -> masks.firstLanes(s.result(), s.count());
                case Statement.Fold s -> fold(s.result(), s.operator(), s.vector());
                case Statement.Assign s -> emitter.define(s.variable(), emitter.at(s.source()));
                case Statement.Locate s -> memory.locate(s.result(), s.offset());
                case Statement.Load s -> memory.load(s.result(), s.address(), s.mask());
                case Statement.LoadStrided s -> memory.loadStrided(s.result(), s.address(), s.stride(), s.mask());
                case Statement.Store s -> memory.store(s.address(), s.source(), s.mask());
                case Statement.Prefetch s -> memory.prefetch(s.address());
                case Statement.OnGrid _ -> throw new IllegalStateException("only a GPU has " + statement);
                case Statement.Loop s -> loop(s);
                case Statement.If s -> branch(s);
                case Statement.Check s -> check(s);
                case Statement.TileProduct s -> new TileProductEmitter(emitter, s).emit();
                case Statement.TileTranspose s -> TileTransposeEmitter.emit(emitter, s);
            }
        }
    }

    /** Whether one instruction can do both, which spares the shuffle unit. */
    private boolean onlyFeeds(Statement.Load load, Statement.Broadcast next) {
        Interval scalar = liveness.interval(load.result());
        return load.mask() == null
                && load.result().type().isFloat()
                && load.result().equals(next.scalar())
                && scalar != null
                && scalar.end == scalar.start + 1;
    }

    private void compute(Value result, Operator operator, List<Value> arguments) {
        DataType type = arguments.getLast().type();
        if (operator == Operator.CAST) {
            casts.cast(result, arguments.getFirst());
        } else if (operator == Operator.REINTERPRET) {
            casts.reinterpret(result, arguments.getFirst());
        } else if (!result.isVector() && !type.isFloat()) {
            integers.compute(result, operator, arguments);
        } else if (type == DataType.BOOL) {
            masks.logic(result, operator, arguments);
        } else if (operator == Operator.SELECT) {
            masks.select(result, arguments.get(0), arguments.get(1), arguments.get(2));
        } else if (operator.isComparison()) {
            masks.compare(result, operator, arguments.get(0), emitter.at(arguments.get(1)));
        } else if (type.isFloat()) {
            floats.compute(result, operator, arguments);
        } else {
            integerVectors.compute(result, operator, arguments);
        }
    }

    private void constant(Value result, long bits) {
        if (!emitter.isConstant(result)) {
            emitter.define(result, emitter.set.constant(result, bits));
        }
    }

    private void argument(Value result, int position) {
        assembler.move(RAX, Frame.ARGUMENT);
        emitter.define(result, new Memory(RAX, NativeKernel.argumentOffset(position)));
    }

    private void broadcast(Value result, Value scalar) {
        if (emitter.isConstant(scalar)) {
            constant(result, emitter.constantBits(scalar));
            return;
        }
        Register to = emitter.resultRegister(result);
        if (scalar.type() == DataType.BOOL) {
            masks.spread(to, scalar, width(result));
        } else {
            emitter.broadcast(to, emitter.at(scalar), laneBytes(scalar.type()), width(result));
        }
        emitter.define(result, to);
    }

    private void fold(Value result, Operator operator, Value vector) {
        if (vector.type().isFloat()) {
            floats.fold(result, operator, vector);
        } else {
            integers.fold(result, operator, vector);
        }
    }

    private void loop(Statement.Loop loop) {
        Label head = new Label();
        Label done = new Label();
        Operand counter = emitter.at(loop.counter());
        emitter.define(loop.counter(), emitter.at(loop.begin()));
        integers.compare(counter, emitter.at(loop.end()));
        assembler.jumpIf(Condition.GREATER_EQUAL, done);
        for (Interval copy : liveness.copies(loop)) {
            emitter.beginCopy(copy);
        }
        if (liveness.isInnermost(loop)) {
            assembler.align(LOOP_ALIGNMENT);
        }
        assembler.bind(head);
        block(loop.body());
        if (stopped != null) {
            assembler.move(RAX, Frame.SIGNAL);
            assembler.test(new Memory(RAX, 0), 1);
            assembler.jumpIf(Condition.NOT_EQUAL, stopped);
        }
        Register next = emitter.inRegister(counter, RAX, 8);
        assembler.arithmetic(Arithmetic.ADD, next, integers.narrow(new Immediate(loop.step())));
        emitter.define(loop.counter(), next);
        integers.compare(next, emitter.at(loop.end()));
        assembler.jumpIf(Condition.LESS, head);
        for (Interval copy : liveness.copies(loop)) {
            emitter.endCopy(copy);
        }
        assembler.bind(done);
    }

    private void branch(Statement.If branch) {
        Label done = new Label();
        emitter.jumpIfFalse(emitter.at(branch.condition()), done);
        block(branch.body());
        assembler.bind(done);
    }

    private void check(Statement.Check check) {
        Failure failure = new Failure(new Label(), check.status(), emitter.at(check.detail()));
        failures.add(failure);
        emitter.jumpIfFalse(emitter.at(check.condition()), failure.label);
    }
}
