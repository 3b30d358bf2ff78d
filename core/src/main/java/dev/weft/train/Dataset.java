package dev.weft.train;

import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.nio.file.Path;
import java.util.Map;

/** Numbered examples. The trainer chooses their order, so any source that can find an example by its number will do. */
public interface Dataset {
    /** The name of the array that the loss compares the network's first output with. */
    String TARGET = "target";

    /** The number of examples. */
    long size();

    /**
     * An array for each input of the network, by its name, and one named {@link #TARGET}. The first axis of each runs over
     * these examples. The trainer does not write to them, and is done with them when it next asks for a batch.
     */
    Map<String, Tensor> batch(long[] examples);

    /** Arrays whose first axis runs over the examples. They are not copied, and those that a network does not take are ignored. */
    static Dataset of(Map<String, Tensor> arrays) {
        return new ArrayDataset("", arrays);
    }

    /** The arrays of an {@code .npz} file. */
    static Dataset read(Path file) {
        return new ArrayDataset(file.toString(), TensorFiles.readAll(file));
    }
}
