package dev.weft.vm;

import dev.weft.memory.Storage;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.util.Arrays;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The functions named {@code vm.builtin.*}. One enum and a switch, because a lambda each would slow a cold start. */
enum Builtin implements PackedFunction {
    ALLOC_STORAGE(4, 5),
    ALLOC_TENSOR(4, 4),
    ALLOC_SHAPE_HEAP(2, 2),
    MATCH_SHAPE(3),
    MAKE_SHAPE(2),
    MATCH_PRIM_VALUE(4, 6),
    MAKE_PRIM_VALUE(3, 3),
    CHECK_TENSOR_INFO(2, 4),
    CHECK_SHAPE_INFO(2, 3),
    CHECK_TUPLE_INFO(2, 3),
    CHECK_PRIM_VALUE_INFO(2, 3),
    CHECK_FUNC_INFO(1, 2),
    MAKE_CLOSURE(1),
    INVOKE_CLOSURE(2),
    CALL_TIR_DYN(2),
    MAKE_TUPLE(0),
    TUPLE_GETITEM(2, 2),
    TUPLE_RESET_ITEM(2, 2),
    SHAPE_OF(1, 1),
    RESHAPE(2, 2),
    TENSOR_TO_SHAPE(1, 1),
    COPY(1, 1),
    NULL_VALUE(0, 0),
    READ_IF_COND(1, 1),
    ENSURE_ZERO_OFFSET(1, 1),
    TO_DEVICE(3, 3),
    INVOKE_DEBUG_FUNC(3),
    ATTENTION_KV_CACHE_CREATE(2, 3),
    ATTENTION_KV_CACHE_APPEND(2, 2),
    ATTENTION_KV_CACHE_UPDATE(2, 2),
    ATTENTION_KV_CACHE_VIEW(1, 2),
    ATTENTION_KV_CACHE_WINDOW_OVERRIDE(3, 3),
    ATTENTION_KV_CACHE_WINDOW_OVERRIDE_WITH_SINKS(4, 4),
    ATTENTION_KV_CACHE_ARRAY_POPN(2, 2),
    ATTENTION_KV_CACHE_ARRAY_CLEAR(1, 1);

    /** The most slots of a shape heap, and the most sizes that a tensor may turn into. Real programs use hundreds. */
    private static final int MAX_SIZES = 1 << 20;

    final int fewestArguments;
    final int mostArguments;
    private final String fullName;

    Builtin(int fewestArguments) {
        this(fewestArguments, Integer.MAX_VALUE);
    }

    Builtin(int fewestArguments, int mostArguments) {
        this.fewestArguments = fewestArguments;
        this.mostArguments = mostArguments;
        this.fullName = "vm.builtin." + name().toLowerCase(Locale.ROOT);
    }

    static @Nullable Builtin named(String name) {
        for (Builtin builtin : values()) {
            if (builtin.fullName.equals(name)) {
                return builtin;
            }
        }
        return null;
    }

    /** For a host function that was given a builtin as a value. With no invocation to end, nothing is pooled. */
    @Override
    public @Nullable Object call(@Nullable Object[] arguments) {
        return call(Values.normalized(arguments), null);
    }

    @Nullable
    Object call(@Nullable Object[] arguments, @Nullable Leases leases) {
        Operands in = new Operands(this, arguments);
        return switch (this) {
            case ALLOC_STORAGE -> allocStorage(in, leases);
            case ALLOC_TENSOR -> TensorAccess.over(in.storage(0), in.integer(1), in.dataType(3), in.shape(2));
            case ALLOC_SHAPE_HEAP -> new long[sizeCount(in, in.integer(1))];
            case MATCH_SHAPE -> ShapeMatching.matchShape(in);
            case MAKE_SHAPE -> ShapeMatching.makeShape(in);
            case MATCH_PRIM_VALUE -> ShapeMatching.matchPrimValue(in);
            case MAKE_PRIM_VALUE -> ShapeMatching.makeSize(in, 1);
            case CHECK_TENSOR_INFO -> KindChecks.checkTensor(in);
            case CHECK_SHAPE_INFO -> KindChecks.checkShape(in);
            case CHECK_TUPLE_INFO -> KindChecks.checkTuple(in);
            case CHECK_PRIM_VALUE_INFO -> KindChecks.checkPrimValue(in);
            case CHECK_FUNC_INFO -> KindChecks.checkFunction(in);
            case MAKE_CLOSURE -> new Closure(in.function(0), in.from(1));
            case INVOKE_CLOSURE -> in.function(1).call(in.from(2));
            case CALL_TIR_DYN -> callWithSizes(in);
            case MAKE_TUPLE -> new Tuple(arguments);
            case TUPLE_GETITEM -> in.tuple(0).items[in.tuple(0).checkIndex(in.integer(1))];
            case TUPLE_RESET_ITEM -> resetItem(in, leases);
            case SHAPE_OF -> new Shape(in.tensor(0).shape());
            case RESHAPE -> in.tensor(0).reshape(in.shape(1));
            case TENSOR_TO_SHAPE -> tensorToShape(in);
            case COPY -> in.get(0);
            case NULL_VALUE -> null;
            case READ_IF_COND -> readCondition(in);
            case ENSURE_ZERO_OFFSET -> ensureZeroOffset(in.tensor(0));
            case TO_DEVICE -> toDevice(in);
            case INVOKE_DEBUG_FUNC -> invokeDebugFunction(in);
            case ATTENTION_KV_CACHE_CREATE -> KvCache.create(in);
            case ATTENTION_KV_CACHE_APPEND -> in.cache(0).append(in);
            case ATTENTION_KV_CACHE_UPDATE -> in.cache(0).update(in);
            case ATTENTION_KV_CACHE_VIEW -> in.cache(0).view(in);
            case ATTENTION_KV_CACHE_WINDOW_OVERRIDE -> in.cache(0).overrideWindow(in, 0);
            case ATTENTION_KV_CACHE_WINDOW_OVERRIDE_WITH_SINKS -> in.cache(0).overrideWindow(in, in.integer(3));
            case ATTENTION_KV_CACHE_ARRAY_POPN -> KvCache.popEach(in);
            case ATTENTION_KV_CACHE_ARRAY_CLEAR -> KvCache.clearEach(in);
        };
    }

    @Override
    public String toString() {
        return fullName;
    }

    private static Storage allocStorage(Operands in, @Nullable Leases leases) {
        // The host is the only device so far, so it is both device 0 and -1.
        if (in.integer(2) != -1 && in.integer(2) != 0) {
            throw in.fault("there is no device " + in.integer(2));
        }
        Object scope = in.get(4);
        boolean isResult = "result".equals(scope);
        if (!isResult && scope != null && !"global".equals(scope)) {
            throw in.fault("the scope must be \"global\" or \"result\"");
        }
        long bytes = in.dataType(3).bytes();
        for (long size : in.shape(1)) {
            if (size < 0 || Math.multiplyHigh(bytes, size) != 0 || bytes * size < 0) {
                throw in.fault("cannot allocate " + in.dataType(3) + Arrays.toString(in.shape(1))
                        + (size < 0 ? ": a size is negative" : ": it is too large"));
            }
            bytes *= size;
        }
        return leases == null
                ? Storage.collected(bytes)
                : isResult ? leases.allocateResult(bytes) : leases.allocate(bytes);
    }

    private static int sizeCount(Operands in, long count) {
        if (count < 0 || count > MAX_SIZES) {
            throw in.fault("expected 0 to " + MAX_SIZES + " sizes, but got " + count);
        }
        return (int) count;
    }

    private static @Nullable Object callWithSizes(Operands in) {
        long[] sizes = in.shape(in.count() - 1);
        int tensorCount = in.count() - 2;
        @Nullable Object[] arguments = new Object[tensorCount + sizes.length];
        for (int i = 0; i < tensorCount; i++) {
            arguments[i] = in.tensor(1 + i);
        }
        for (int i = 0; i < sizes.length; i++) {
            arguments[tensorCount + i] = sizes[i];
        }
        in.function(0).call(arguments);
        return null;
    }

    private static @Nullable Object resetItem(Operands in, @Nullable Leases leases) {
        Tuple tuple = in.tuple(0);
        tuple.items[tuple.checkIndex(in.integer(1))] = null;
        if (leases != null) {
            leases.suspectGarbage();
        }
        return null;
    }

    private static Shape tensorToShape(Operands in) {
        Tensor tensor = in.tensor(0);
        DataType type = tensor.type();
        if (tensor.rank() != 1 || (type != DataType.INT16 && type != DataType.INT32 && type != DataType.INT64)) {
            throw in.wrongKind(0, "a vector of int16, int32 or int64");
        }
        long[] sizes = new long[sizeCount(in, tensor.size(0))];
        for (int axis = 0; axis < sizes.length; axis++) {
            sizes[axis] = tensor.getLong(axis);
        }
        return new Shape(sizes);
    }

    private static boolean readCondition(Operands in) {
        if (in.get(0) instanceof Boolean truth) {
            return truth;
        } else if (in.get(0) instanceof Long integer) {
            return integer != 0;
        } else if (in.get(0) instanceof Tensor tensor && !tensor.type().isFloat() && tensor.elementCount() > 0) {
            return tensor.getLong(0) != 0;
        }
        throw in.wrongKind(0, "an integer, a boolean, or a tensor that starts with one");
    }

    private static Tensor toDevice(Operands in) {
        in.expectHost(1);
        return in.tensor(0).copy();
    }

    /** Gives its first argument, a token with which a compiler keeps such calls in order. */
    private static @Nullable Object invokeDebugFunction(Operands in) {
        if (!(in.get(2) instanceof String)) {
            throw in.wrongKind(2, "a string");
        }
        PackedFunction function = Registry.require(in.string(1));
        // Builtins that call each other would nest on Java's stack with nothing to count them.
        if (function instanceof Builtin) {
            throw in.fault(function + " is not a debug function");
        }
        function.call(in.from(2));
        return in.get(0);
    }

    private static Tensor ensureZeroOffset(Tensor tensor) {
        return TensorAccess.offsetOf(tensor) == 0 ? tensor : tensor.copy();
    }
}
