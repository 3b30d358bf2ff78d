package dev.weft.target.jvm;

import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Address;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.constant.MethodTypeDesc;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes vector statements. */
final class VectorWriter {
    private static final MethodTypeDesc GATHER =
            MethodTypeDesc.of(CD_void, Locals.SEGMENT, CD_long, CD_long, Locals.DATA_TYPE, CD_int, CD_boolean);
    private static final MethodTypeDesc SCATTER =
            MethodTypeDesc.of(CD_void, Locals.SEGMENT, CD_long, Locals.DATA_TYPE, CD_int, CD_boolean);

    private final CodeBuilder code;
    private final Locals locals;
    private final ScalarWriter scalars;
    private final VectorCalls calls;

    VectorWriter(CodeBuilder code, Locals locals, ScalarWriter scalars) {
        this.code = code;
        this.locals = locals;
        this.scalars = scalars;
        this.calls = new VectorCalls(code);
    }

    /** Leaves out what the Vector API lacks, and what C2 compiles for some processors only and boxes on the others. */
    static boolean has(Operator operator, DataType from, DataType to) {
        return switch (operator) {
            case FLOOR, CEIL, TRUNCATE, ROUND_EVEN -> false;
            case FLOOR_DIVIDE, FLOOR_MODULO, TRUNCATE_DIVIDE, TRUNCATE_REMAINDER -> false;
            case CAST ->
                from == DataType.BOOL
                        || to == DataType.BOOL
                        || Kind.ofVector(from) == Kind.ofVector(to)
                        || ((from == DataType.INT32 || isNarrow(from)) && to == DataType.FLOAT32)
                        || (from == DataType.FLOAT32 && to == DataType.INT32);
            // These would have to wrap to the narrow type.
            case ADD, SUBTRACT, MULTIPLY, NEGATE, ABS, NOT, SHIFT_LEFT, SHIFT_RIGHT ->
                operator.accepts(from) && !isNarrow(from);
            default -> operator.accepts(from);
        };
    }

    private static boolean isNarrow(DataType type) {
        return type.isInteger() && type.bytes() < 4;
    }

    /** Leaves the result on the stack. */
    void compute(Statement.Compute compute) {
        List<Value> arguments = compute.arguments();
        Operator operator = compute.operator();
        Value last = arguments.getLast();
        if (operator == Operator.SELECT) {
            select(arguments.get(0), arguments.get(1), last);
        } else if (operator == Operator.CAST || operator == Operator.REINTERPRET) {
            convert(operator, last, compute.result());
        } else if (operator == Operator.LESSER || operator == Operator.GREATER) {
            push(List.of(last, arguments.getFirst()));
            push(arguments);
            calls.compare(Kind.of(last), operator == Operator.LESSER ? "LT" : "GT");
            calls.blend(Kind.of(last));
        } else if (!clamps(operator, arguments)) {
            push(arguments);
            if (last.type() == DataType.BOOL) {
                onMasks(operator);
            } else if (operator.isComparison()) {
                compare(operator, last, compute.result());
            } else {
                onNumbers(operator, Kind.of(last), last.type().isSigned());
            }
        }
    }

    /**
     * Writes a float minimum or maximum with a constant as a comparison and a blend, if this is one. Java's own takes
     * seven instructions on x86 to get NaNs and signed zeros right.
     */
    private boolean clamps(Operator operator, List<Value> arguments) {
        Value bound = arguments.getLast();
        Long bits = locals.constantBits(bound);
        if ((operator != Operator.MIN && operator != Operator.MAX)
                || !bound.type().isFloat()
                || bits == null) {
            return false;
        }
        double limit = Scalars.toDouble(bound.type(), bits);
        if (Double.isNaN(limit)) {
            return false;
        }
        // Where the two compare equal they may be zeros of either sign, and the bound wins only if it has the right
        // one.
        boolean negative = Math.copySign(1, limit) < 0;
        push(arguments);
        push(arguments);
        calls.compare(Kind.of(bound), operator == Operator.MAX ? (negative ? "LT" : "LE") : (negative ? "GE" : "GT"));
        calls.blend(Kind.of(bound));
        return true;
    }

    private void push(List<Value> values) {
        for (Value value : values) {
            locals.push(value);
        }
    }

    private void select(Value condition, Value whenTrue, Value whenFalse) {
        if (whenTrue.type() == DataType.BOOL) {
            push(List.of(whenTrue, condition));
            calls.combineMasks("and");
            push(List.of(whenFalse, condition));
            calls.combineMasks("andNot");
            calls.combineMasks("or");
        } else {
            push(List.of(whenFalse, whenTrue));
            blend(condition, Kind.of(whenTrue));
        }
    }

    private void blend(Value condition, Kind kind) {
        locals.push(condition);
        calls.castMask(Kind.speciesOf(condition), kind);
        calls.blend(kind);
    }

    private void convert(Operator operator, Value source, Value result) {
        Kind from = Kind.of(source);
        Kind to = Kind.of(result);
        if (from == Kind.MASK && to != Kind.MASK) {
            locals.pushConstant(result, 0);
            locals.pushConstant(result, Scalars.fromDouble(result.type(), 1));
            blend(source, to);
            return;
        }
        locals.push(source);
        if (from == to) {
            wrap(result);
            return;
        }
        if (to == Kind.MASK) {
            locals.pushConstant(source, 0);
            compare(Operator.NOT_EQUAL, source, result);
        } else if (operator == Operator.CAST) {
            calls.convert(from, to);
        } else {
            calls.reinterpret(to);
        }
    }

    /** Extends the bits that a narrow type has to the ints on the stack. */
    private void wrap(Value result) {
        DataType type = result.type();
        if (isNarrow(type) && type.isSigned()) {
            for (Operator shift : List.of(Operator.SHIFT_LEFT, Operator.SHIFT_RIGHT)) {
                locals.pushConstant(result, Integer.SIZE - type.bits());
                onNumbers(shift, Kind.INT, true);
            }
        } else if (isNarrow(type)) {
            locals.pushConstant(result, Scalars.highest(type));
            onNumbers(Operator.AND, Kind.INT, false);
        }
    }

    private void compare(Operator operator, Value argument, Value result) {
        boolean signed = argument.type().isSigned();
        String name = switch (operator) {
            case LESS -> signed ? "LT" : "ULT";
            case LESS_EQUAL -> signed ? "LE" : "ULE";
            case EQUAL -> "EQ";
            default -> "NE";
        };
        calls.compare(Kind.of(argument), name);
        calls.castMask(Kind.of(argument), Kind.speciesOf(result));
    }

    private void onMasks(Operator operator) {
        switch (operator) {
            case NOT -> calls.not();
            case AND, MIN -> calls.combineMasks("and");
            case OR, MAX -> calls.combineMasks("or");
            case XOR, NOT_EQUAL -> calls.combineMasks("xor");
            case EQUAL -> calls.combineMasks("eq");
            case LESS -> {
                code.swap();
                calls.combineMasks("andNot");
            }
            case LESS_EQUAL -> {
                calls.combineMasks("andNot");
                calls.not();
            }
            default -> throw new IllegalStateException(operator + " is not defined on bool");
        }
    }

    private void onNumbers(Operator operator, Kind kind, boolean signed) {
        switch (operator) {
            case ADD, AND, OR, XOR -> calls.binary(kind, operator.name(), true);
            case MULTIPLY -> calls.binary(kind, "MUL", true);
            case MIN, MAX -> calls.binary(kind, signed ? operator.name() : "U" + operator.name(), true);
            case SUBTRACT -> calls.binary(kind, "SUB", false);
            case DIVIDE -> calls.binary(kind, "DIV", false);
            case SHIFT_LEFT -> calls.binary(kind, "LSHL", false);
            case SHIFT_RIGHT -> calls.binary(kind, signed ? "ASHR" : "LSHR", false);
            case NEGATE -> calls.unary(kind, "NEG");
            case NOT, SQRT -> calls.unary(kind, operator.name());
            case ABS -> {
                if (signed) {
                    calls.unary(kind, "ABS");
                }
            }
            case FMA -> calls.fma(kind);
            default -> throw new IllegalStateException("the jvm target has no vector " + operator);
        }
    }

    void broadcast(Statement.Broadcast broadcast) {
        Kind kind = Kind.of(broadcast.result());
        calls.species(Kind.speciesOf(broadcast.result()));
        locals.push(broadcast.scalar());
        if (kind == Kind.INT || kind == Kind.MASK) {
            code.l2i();
        }
        calls.broadcast(kind);
        locals.pop(broadcast.result());
    }

    void ramp(Value result) {
        Kind kind = Kind.of(result);
        calls.species(kind);
        code.getstatic(Locals.FRAME, kind.name() + "_RAMP", kind.array()).iconst_0();
        calls.fromArray(kind);
        locals.pop(result);
    }

    void firstLanes(Statement.FirstLanes first) {
        calls.species(Kind.speciesOf(first.result()));
        code.getstatic(Locals.FRAME, "EDGE", Kind.MASK.array()).loadConstant(Frame.MAX_LANES);
        locals.push(first.count());
        code.l2i().isub();
        calls.fromArray(Kind.MASK);
        locals.pop(first.result());
    }

    /** Not by {@code reduceLanes}, whose order changes when the JIT compiles the method. */
    void fold(Statement.Fold fold) {
        locals.push(fold.vector());
        locals.popToFrame(fold.vector(), 0);
        fold(fold.operator(), fold.vector().type(), 0, fold.vector().lanes());
        locals.pop(fold.result());
    }

    private void fold(Operator operator, DataType type, int first, int count) {
        if (count > 1) {
            fold(operator, type, first, count / 2);
            fold(operator, type, first + count / 2, count - count / 2);
            scalars.arithmetic(operator, type);
            return;
        }
        Kind kind = Kind.ofVector(type);
        locals.pushPlace(kind, first);
        code.arrayLoad(kind.lane).conversion(kind.lane, Kind.ofScalar(type).lane);
        scalars.wrap(type);
    }

    void load(Value result, Address address, @Nullable Value stride, @Nullable Value mask) {
        if (stride != null || result.type() == DataType.BOOL) {
            gather(result, address, stride, mask);
        } else if (mask == null) {
            loadWhole(result, address);
        } else {
            // Within the buffer it does no harm to read the other lanes too.
            Label outside = code.newLabel();
            Label loaded = code.newLabel();
            locals.pushConstant(result, 0);
            locals.pushOffset(address);
            code.lconst_0().lcmp().iflt(outside);
            locals.pushOffset(address);
            locals.pushMemory(address);
            code.invokeinterface(Locals.SEGMENT, "byteSize", MethodTypeDesc.of(CD_long));
            code.loadConstant((long) result.lanes() * result.type().bytes())
                    .lsub()
                    .lcmp()
                    .ifgt(outside);
            loadWhole(result, address);
            code.goto_(loaded).labelBinding(outside);
            gather(result, address, null, mask);
            code.labelBinding(loaded);
            blend(mask, Kind.of(result));
        }
        locals.pop(result);
    }

    private void loadWhole(Value result, Address address) {
        if (isNarrow(result.type())) {
            calls.narrowSpecies(result);
            pushAddress(address);
            calls.widenFromMemory(result.type());
        } else {
            calls.species(Kind.of(result));
            pushAddress(address);
            calls.fromMemory(Kind.of(result));
        }
    }

    private void gather(Value result, Address address, @Nullable Value stride, @Nullable Value mask) {
        code.aload(0);
        pushAddress(address);
        if (stride == null) {
            code.lconst_1();
        } else {
            locals.push(stride);
        }
        byLanes("gather", GATHER, result, mask);
        locals.pushFromFrame(result, 0);
    }

    void store(Statement.Store store) {
        Value source = store.source();
        locals.push(source);
        if (store.mask() == null && isNarrow(source.type())) {
            calls.narrowLanes(source);
            pushAddress(store.address());
            calls.narrowIntoMemory(source.type());
        } else if (store.mask() == null && source.type() != DataType.BOOL) {
            pushAddress(store.address());
            calls.intoMemory(Kind.of(source));
        } else {
            locals.popToFrame(source, 0);
            code.aload(0);
            pushAddress(store.address());
            byLanes("scatter", SCATTER, source, store.mask());
        }
    }

    private void pushAddress(Address address) {
        locals.pushMemory(address);
        locals.pushOffset(address);
    }

    /** Ends a call of one of the frame's accesses, whose leading arguments are on the stack. */
    private void byLanes(String method, MethodTypeDesc type, Value vector, @Nullable Value mask) {
        if (mask != null) {
            locals.push(mask);
            locals.popToFrame(mask, Frame.MASK_PLACE);
        }
        locals.pushType(vector.type());
        code.loadConstant(vector.lanes()).loadConstant(mask == null ? 0 : 1);
        code.invokevirtual(Locals.FRAME, method, type);
    }
}
