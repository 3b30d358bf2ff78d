package dev.weft.runtime;

import dev.weft.tensor.Tensor;
import dev.weft.vm.PackedFunction;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/**
 * The host function that fills an output which no kernel writes. It takes a tensor or the number of one of the constants,
 * and then the output.
 */
record Copy(Engine engine, Map<Long, Weights.Weight> constants) implements PackedFunction {
    @Override
    public @Nullable Object call(@Nullable Object[] arguments) {
        HostArguments.requireCount(BytecodeGenerator.COPY, arguments, 2);
        Weights.Weight constant = arguments[0] instanceof Long number ? constants.get(number) : null;
        MemorySegment source = constant != null
                ? constant.data
                : HostArguments.tensor(BytecodeGenerator.COPY, arguments, 0).data();
        Tensor output = HostArguments.output(BytecodeGenerator.COPY, arguments, 1, source.byteSize());
        Lock use = engine.enter();
        try {
            output.data().copyFrom(source);
            return null;
        } finally {
            use.unlock();
            Reference.reachabilityFence(this);
        }
    }
}
