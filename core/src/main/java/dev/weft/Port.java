package dev.weft;

import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An input or output of a model, as its file declares it.
 *
 * @param type null if none is declared
 * @param shape each extent a decimal number or the name of a size; null if not even the rank is declared
 */
public record Port(
        String name, @Nullable DataType type, @Nullable List<String> shape) {}
