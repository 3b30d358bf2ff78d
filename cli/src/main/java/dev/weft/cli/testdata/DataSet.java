package dev.weft.cli.testdata;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tensors of one test_data_set_N folder, in the order of the model's inputs and outputs. */
public record DataSet(List<Tensor> inputs, List<Tensor> outputs) {
    public static DataSet read(Path folder) {
        DataSet set = new DataSet(readNumbered(folder, "input_"), readNumbered(folder, "output_"));
        if (set.outputs.isEmpty()) {
            throw new WeftException(folder + ": there is no output_0.pb to compare with");
        }
        return set;
    }

    /** Throws unless these outputs, in their order, are the expected ones. */
    public void check(Map<String, Tensor> actual, Tolerance tolerance) {
        if (actual.size() != outputs.size()) {
            throw new WeftException("the model gives " + actual.size() + " outputs, but the set has " + outputs.size());
        }
        Iterator<Tensor> expected = outputs.iterator();
        for (Map.Entry<String, Tensor> output : actual.entrySet()) {
            Optional<String> difference = tolerance.difference(output.getValue(), expected.next());
            if (difference.isPresent()) {
                throw new WeftException("output " + output.getKey() + ": " + difference.get());
            }
        }
    }

    private static List<Tensor> readNumbered(Path folder, String prefix) {
        List<Tensor> tensors = new ArrayList<>();
        TestFolder.numbered(folder, prefix, ".pb").forEach((number, file) -> {
            if (number != tensors.size()) {
                throw new WeftException(folder + ": " + prefix + tensors.size() + ".pb is missing");
            }
            tensors.add(TensorFiles.read(file));
        });
        return List.copyOf(tensors);
    }
}
