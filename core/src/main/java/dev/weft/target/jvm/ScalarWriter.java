package dev.weft.target.jvm;

import static java.lang.constant.ConstantDescs.CD_Double;
import static java.lang.constant.ConstantDescs.CD_Float;
import static java.lang.constant.ConstantDescs.CD_Long;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_double;
import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.weft.graph.MathFunction;
import dev.weft.graph.MathLibrary;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Address;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.OperatorInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.Collections;
import java.util.List;

/**
 * Writes scalar operations. The common ones are plain bytecode or intrinsics, since the inlined memory accesses of a
 * method soon use up the JIT's budget for inlining anything else.
 */
final class ScalarWriter {
    private static final ClassDesc MATH = ClassDesc.of("java.lang.Math");
    private static final ClassDesc LAYOUT = ClassDesc.of("java.lang.foreign.ValueLayout");

    private final CodeBuilder code;
    private final Locals locals;

    ScalarWriter(CodeBuilder code, Locals locals) {
        this.code = code;
        this.locals = locals;
    }

    void jumpUnless(Value condition, Label target) {
        locals.push(condition);
        code.l2i().ifeq(target);
    }

    /** Leaves the result on the stack. */
    void compute(Statement.Compute compute) {
        List<Value> arguments = compute.arguments();
        if (compute.operator() == Operator.SELECT) {
            Label otherwise = code.newLabel();
            jumpUnless(arguments.getFirst(), otherwise);
            choose(otherwise, arguments.get(1), arguments.get(2));
            return;
        }
        for (Value argument : arguments) {
            locals.push(argument);
        }
        DataType from = arguments.getLast().type();
        DataType to = compute.result().type();
        switch (compute.operator()) {
            case LESSER, GREATER -> {
                Label otherwise = code.newLabel();
                boolean lesser = compute.operator() == Operator.LESSER;
                compare(from, lesser);
                code.branch(lesser ? Opcode.IFGE : Opcode.IFLE, otherwise);
                choose(otherwise, arguments.get(0), arguments.get(1));
            }
            case LESS -> test(from, Opcode.IFLT);
            case LESS_EQUAL -> test(from, Opcode.IFLE);
            case EQUAL -> test(from, Opcode.IFEQ);
            case NOT_EQUAL -> test(from, Opcode.IFNE);
            case CAST -> cast(from, to);
            case REINTERPRET -> {
                toBits(from);
                fromBits(code, to);
                wrap(to);
            }
            default -> arithmetic(compute.operator(), from);
        }
    }

    private void choose(Label otherwise, Value first, Value second) {
        Label end = code.newLabel();
        locals.push(first);
        code.goto_(end).labelBinding(otherwise);
        locals.push(second);
        code.labelBinding(end);
    }

    /** Replaces two values by the sign of their difference. */
    private void compare(DataType type, boolean nanIsGreater) {
        switch (type) {
            case FLOAT32 -> emit(nanIsGreater ? Opcode.FCMPG : Opcode.FCMPL);
            case FLOAT64 -> emit(nanIsGreater ? Opcode.DCMPG : Opcode.DCMPL);
            case UINT64 -> code.invokestatic(CD_Long, "compareUnsigned", MethodTypeDesc.of(CD_int, CD_long, CD_long));
            default -> code.lcmp();
        }
    }

    /** Replaces two values by a bool. */
    private void test(DataType type, Opcode relation) {
        Label holds = code.newLabel();
        Label end = code.newLabel();
        compare(type, true);
        code.branch(relation, holds).lconst_0().goto_(end);
        code.labelBinding(holds).lconst_1().labelBinding(end);
    }

    /** Replaces the arguments by the result, for an operator that keeps their type. */
    void arithmetic(Operator operator, DataType type) {
        if (type.isFloat()) {
            onFloats(operator, type == DataType.FLOAT32);
        } else {
            onIntegers(operator, type);
            wrap(type);
        }
    }

    private void onFloats(Operator operator, boolean single) {
        ClassDesc type = single ? CD_float : CD_double;
        switch (operator) {
            case ADD -> emit(single ? Opcode.FADD : Opcode.DADD);
            case SUBTRACT -> emit(single ? Opcode.FSUB : Opcode.DSUB);
            case MULTIPLY -> emit(single ? Opcode.FMUL : Opcode.DMUL);
            case DIVIDE -> emit(single ? Opcode.FDIV : Opcode.DDIV);
            case NEGATE -> emit(single ? Opcode.FNEG : Opcode.DNEG);
            case ABS, MIN, MAX, FMA -> invoke(MATH, operator.toString(), type, operator.arity());
            default -> {
                code.conversion(TypeKind.from(type), TypeKind.DOUBLE);
                if (operator == Operator.TRUNCATE) {
                    code.dup2();
                    invoke(MATH, "abs", CD_double, 1);
                    invoke(MATH, "floor", CD_double, 1);
                    code.dup2_x2().pop2();
                    invoke(MATH, "copySign", CD_double, 2);
                } else {
                    invoke(MATH, operator == Operator.ROUND_EVEN ? "rint" : operator.toString(), CD_double, 1);
                }
                code.conversion(TypeKind.DOUBLE, TypeKind.from(type));
            }
        }
    }

    private void onIntegers(Operator operator, DataType type) {
        // The other unsigned types are held as longs that are not negative.
        boolean unsigned = type == DataType.UINT64;
        switch (operator) {
            case ADD -> code.ladd();
            case SUBTRACT -> code.lsub();
            case MULTIPLY -> code.lmul();
            case NEGATE -> code.lneg();
            case AND -> code.land();
            case OR -> code.lor();
            case XOR -> code.lxor();
            case NOT -> code.loadConstant(-1L).lxor();
            case ABS -> {
                if (type.isSigned()) {
                    invoke(MATH, "abs", CD_long, 1);
                }
            }
            case MIN, MAX -> {
                if (unsigned) {
                    // Flipping the top bit turns the unsigned order into the signed one.
                    code.loadConstant(Long.MIN_VALUE).lxor().dup2_x2().pop2();
                    code.loadConstant(Long.MIN_VALUE).lxor();
                }
                invoke(MATH, operator.toString(), CD_long, 2);
                if (unsigned) {
                    code.loadConstant(Long.MIN_VALUE).lxor();
                }
            }
            case SHIFT_LEFT, SHIFT_RIGHT -> {
                code.l2i().loadConstant(8 * type.bytes() - 1).iand();
                emit(operator == Operator.SHIFT_LEFT ? Opcode.LSHL : unsigned ? Opcode.LUSHR : Opcode.LSHR);
            }
            case FLOOR_DIVIDE, TRUNCATE_DIVIDE, FLOOR_MODULO, TRUNCATE_REMAINDER -> {
                boolean quotient = operator == Operator.FLOOR_DIVIDE || operator == Operator.TRUNCATE_DIVIDE;
                if (unsigned) {
                    invoke(CD_Long, quotient ? "divideUnsigned" : "remainderUnsigned", CD_long, 2);
                } else if (operator == Operator.FLOOR_DIVIDE || operator == Operator.FLOOR_MODULO) {
                    invoke(MATH, quotient ? "floorDiv" : "floorMod", CD_long, 2);
                } else {
                    emit(quotient ? Opcode.LDIV : Opcode.LREM);
                }
            }
            default -> throw new IllegalStateException(operator + " is not defined on " + type);
        }
    }

    /** Keeps the bits that an integer type or bool has, as {@link Scalars#wrap} does. */
    void wrap(DataType type) {
        if (type.isFloat() || type.bytes() == 8) {
            return;
        }
        if (type.isSigned()) {
            code.conversion(TypeKind.LONG, stored(type)).i2l();
        } else {
            code.loadConstant(Scalars.highest(type)).land();
        }
    }

    private void cast(DataType from, DataType to) {
        if (to == DataType.BOOL) {
            code.lconst_0().conversion(TypeKind.LONG, Kind.ofScalar(from).lane);
            test(from, Opcode.IFNE);
        } else if (!from.isFloat() && !to.isFloat()) {
            wrap(to);
        } else if (to == DataType.INT32) {
            code.conversion(stored(from), TypeKind.INT).i2l();
        } else if (to == DataType.INT64 || (to.isFloat() && from != DataType.UINT64)) {
            code.conversion(Kind.ofScalar(from).lane, stored(to));
        } else {
            // The JVM has no conversion for these ranges.
            toBits(from);
            locals.pushType(from);
            locals.pushType(to);
            code.dup2_x2().pop2();
            code.invokestatic(
                    ClassDesc.of(Scalars.class.getName()),
                    "cast",
                    MethodTypeDesc.of(CD_long, Locals.DATA_TYPE, Locals.DATA_TYPE, CD_long));
            fromBits(code, to);
        }
    }

    private void toBits(DataType type) {
        if (type == DataType.FLOAT32) {
            code.invokestatic(CD_Float, "floatToRawIntBits", MethodTypeDesc.of(CD_int, CD_float));
            code.i2l();
        } else if (type == DataType.FLOAT64) {
            code.invokestatic(CD_Double, "doubleToRawLongBits", MethodTypeDesc.of(CD_long, CD_double));
        }
    }

    /** Replaces a long by the value of the type that has those bits. */
    static void fromBits(CodeBuilder code, DataType type) {
        if (type == DataType.FLOAT32) {
            code.l2i().invokestatic(CD_Float, "intBitsToFloat", MethodTypeDesc.of(CD_float, CD_int));
        } else if (type == DataType.FLOAT64) {
            code.invokestatic(CD_Double, "longBitsToDouble", MethodTypeDesc.of(CD_double, CD_long));
        }
    }

    void call(Statement.Call call) {
        ClassDesc function = ClassDesc.of(MathFunction.class.getName());
        TypeKind type = stored(call.result().type());
        code.getstatic(function, call.function().name(), function).loadConstant(type == TypeKind.FLOAT ? 1 : 0);
        for (Value argument : call.arguments()) {
            locals.push(argument);
            code.conversion(type, TypeKind.DOUBLE);
        }
        for (int position = call.arguments().size(); position < 4; position++) {
            code.dconst_0();
        }
        code.invokestatic(
                ClassDesc.of(MathLibrary.class.getName()),
                "evaluate",
                MethodTypeDesc.of(CD_double, function, CD_boolean, CD_double, CD_double, CD_double, CD_double));
        code.conversion(TypeKind.DOUBLE, type);
        locals.pop(call.result());
    }

    void load(Statement.Load load) {
        Label masked = code.newLabel();
        if (load.mask() != null) {
            jumpUnless(load.mask(), masked);
        }
        DataType type = load.result().type();
        TypeKind stored = stored(type);
        ClassDesc layout = pushAccess(load.address(), stored);
        code.invokeinterface(Locals.SEGMENT, "get", MethodTypeDesc.of(stored.upperBound(), layout, CD_long));
        if (!type.isFloat()) {
            code.conversion(stored, TypeKind.LONG);
            cast(DataType.INT64, type);
        }
        if (load.mask() != null) {
            Label end = code.newLabel();
            code.goto_(end).labelBinding(masked);
            locals.pushConstant(load.result(), 0);
            code.labelBinding(end);
        }
        locals.pop(load.result());
    }

    void store(Statement.Store store) {
        TypeKind stored = stored(store.source().type());
        ClassDesc layout = pushAccess(store.address(), stored);
        locals.push(store.source());
        code.conversion(Kind.of(store.source()).lane, stored);
        code.invokeinterface(Locals.SEGMENT, "set", MethodTypeDesc.of(CD_void, layout, CD_long, stored.upperBound()));
    }

    /** Pushes the segment, the layout and the offset, and returns the layout's class. */
    private ClassDesc pushAccess(Address address, TypeKind stored) {
        String name = stored.name();
        ClassDesc layout = LAYOUT.nested(
                "Of" + name.charAt(0) + stored.upperBound().displayName().substring(1));
        locals.pushMemory(address);
        code.getstatic(LAYOUT, stored == TypeKind.BYTE ? "JAVA_BYTE" : "JAVA_" + name + "_UNALIGNED", layout);
        locals.pushOffset(address);
        return layout;
    }

    /** The Java type of an element in memory. */
    private static TypeKind stored(DataType type) {
        return switch (type) {
            case BOOL, INT8, UINT8 -> TypeKind.BYTE;
            case INT16, UINT16 -> TypeKind.SHORT;
            case INT32, UINT32 -> TypeKind.INT;
            case INT64, UINT64 -> TypeKind.LONG;
            case FLOAT32 -> TypeKind.FLOAT;
            case FLOAT64 -> TypeKind.DOUBLE;
            default -> throw new IllegalStateException(type + " is not arithmetic");
        };
    }

    private void emit(Opcode opcode) {
        code.with(OperatorInstruction.of(opcode));
    }

    private void invoke(ClassDesc owner, String name, ClassDesc type, int arity) {
        code.invokestatic(owner, name, MethodTypeDesc.of(type, Collections.nCopies(arity, type)));
    }
}
