package dev.weft.runtime;

import dev.weft.interrupt.Interrupts;
import dev.weft.tensor.Tensor;
import dev.weft.vm.PackedFunction;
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
        Tensor source = constant != null ? constant.bytes : HostArguments.tensor(BytecodeGenerator.COPY, arguments, 0);
        Tensor output = HostArguments.output(BytecodeGenerator.COPY, arguments, 1, source.byteSize());
        Lock use = engine.enter();
        try {
            if (engine.isOnGpu()) {
                DeviceCall.join(engine.holdings, call -> call.fill(source, output));
            } else {
                Interrupts.copy(source.data(), output.data());
            }
            return null;
        } finally {
            use.unlock();
            Reference.reachabilityFence(this);
        }
    }
}
