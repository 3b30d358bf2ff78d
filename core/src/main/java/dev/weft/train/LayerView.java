package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A layer of the network, as hooks see it. */
public final class LayerView {
    private final String name;
    private final String type;

    /** Set while the output exists. */
    @Nullable
    Supplier<Tensor> output;

    LayerView(String name, String type) {
        this.name = name;
        this.type = type;
    }

    public String name() {
        return name;
    }

    /** The kind of a layer of the API, or the operator of an ONNX node. */
    public String type() {
        return type;
    }

    /** For this batch, in the hook that ends this layer's forward pass. It is not a copy, and is valid until that returns. */
    public Tensor output() {
        if (output == null) {
            throw new WeftException("the output of " + this + " exists only in the hook that ends its forward pass");
        }
        return output.get();
    }

    @Override
    public String toString() {
        return "layer \"" + name + "\" (" + type + ")";
    }
}
