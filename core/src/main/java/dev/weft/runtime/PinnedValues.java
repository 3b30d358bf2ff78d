package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.blueprint.Boundary;
import dev.weft.graph.Scalars;
import dev.weft.tensor.Tensor;
import dev.weft.vm.PackedFunction;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The host function that takes the inputs whose values went into a program, and refuses other values. */
record PinnedValues(Boundary boundary) implements PackedFunction {
    @Override
    public @Nullable Object call(@Nullable Object[] arguments) {
        HostArguments.requireCount(
                BytecodeGenerator.CHECK_VALUES,
                arguments,
                boundary.pinnedValues().size());
        int position = 0;
        for (Map.Entry<Integer, List<Long>> pinned : boundary.pinnedValues().entrySet()) {
            Tensor tensor = HostArguments.tensor(BytecodeGenerator.CHECK_VALUES, arguments, position++);
            List<Long> values = pinned.getValue();
            boolean same = tensor.elementCount() == values.size();
            for (int element = 0; same && element < values.size(); element++) {
                same = Scalars.load(tensor.data(), tensor.type(), element) == values.get(element);
            }
            if (!same) {
                throw new WeftException(
                        "input " + boundary.inputs().get(pinned.getKey()).name()
                                + " decides a size, and this executable was compiled for the value " + values);
            }
        }
        return null;
    }
}
