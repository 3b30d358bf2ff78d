package dev.weft.cli.testdata;

import dev.weft.Model;
import dev.weft.Port;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** The tensors of one test_data_set_N folder, in the order of the model's inputs and outputs. */
public record DataSet(List<Tensor> inputs, List<Tensor> outputs) {
    public static DataSet read(Path folder) {
        return new DataSet(
                files(folder, "input_").stream().map(TensorFiles::read).toList(),
                outputFiles(folder).stream().map(TensorFiles::read).toList());
    }

    /** Throws unless these outputs, in their order, are the expected ones. */
    public void check(Map<String, Tensor> actual, Tolerance tolerance) {
        requireCount("gives", "outputs", actual.size(), outputs);
        compareAll(actual, outputs, tolerance);
    }

    /** The inputs under the model's names for them. */
    public Map<String, Tensor> inputsOf(Model model) {
        requireCount("takes", "inputs", model.inputs().size(), inputs);
        Map<String, Tensor> named = new HashMap<>();
        for (Tensor input : inputs) {
            named.put(model.inputs().get(named.size()).name(), input);
        }
        return named;
    }

    /** Runs the model on a folder's inputs, which like its outputs may be sequences, maps and optionals, and compares. */
    public static void check(Model model, Path folder, Tolerance tolerance) {
        List<Path> inputFiles = files(folder, "input_");
        List<Path> outputFiles = outputFiles(folder);
        try {
            requireCount("takes", "inputs", model.inputs().size(), inputFiles);
            requireCount("gives", "outputs", model.outputs().size(), outputFiles);
            List<Object> expected =
                    List.copyOf(values(model.outputs(), outputFiles).values());
            compareAll(model.runValues(values(model.inputs(), inputFiles)), expected, tolerance);
        } catch (WeftException e) {
            throw new WeftException(folder.getFileName() + ": " + e.getMessage(), e);
        }
    }

    private static void requireCount(String verb, String side, int count, List<?> given) {
        if (count != given.size()) {
            throw new WeftException(
                    "the model " + verb + " " + count + " " + side + ", but the set has " + given.size());
        }
    }

    /** A file does not say what it holds, so its port does. */
    private static Map<String, Object> values(List<Port> ports, List<Path> files) {
        Map<String, Object> values = new LinkedHashMap<>();
        for (Port port : ports) {
            Path file = files.get(values.size());
            values.put(
                    port.name(),
                    switch (port.kind()) {
                        case TENSOR -> TensorFiles.read(file);
                        case SEQUENCE -> TensorFiles.readSequence(file);
                        case OPTIONAL -> TensorFiles.readOptional(file);
                        case MAP -> TensorFiles.readMap(file);
                    });
        }
        return values;
    }

    private static void compareAll(Map<String, ?> actual, List<?> outputs, Tolerance tolerance) {
        Iterator<?> expected = outputs.iterator();
        actual.forEach((name, value) -> compare("output " + name, value, expected.next(), tolerance));
    }

    private static void compare(String place, Object actual, Object expected, Tolerance tolerance) {
        if (actual instanceof Tensor got && expected instanceof Tensor wanted) {
            tolerance.difference(got, wanted).ifPresent(difference -> {
                throw new WeftException(place + ": " + difference);
            });
        } else if (actual instanceof List<?> got && expected instanceof List<?> wanted && got.size() == wanted.size()) {
            for (int position = 0; position < got.size(); position++) {
                compare(place + "[" + position + "]", got.get(position), wanted.get(position), tolerance);
            }
        } else if (actual instanceof Map<?, ?> got
                && expected instanceof Map<?, ?> wanted
                && got.keySet().equals(wanted.keySet())) {
            got.forEach((key, value) ->
                    compare(place + "[" + key + "]", value, Objects.requireNonNull(wanted.get(key)), tolerance));
        } else if (actual instanceof Number got && expected instanceof Number wanted && !(wanted instanceof Long)) {
            compare(place, Tensor.scalar(got.doubleValue()), Tensor.scalar(wanted.doubleValue()), tolerance);
        } else if (actual instanceof Optional<?> got
                && expected instanceof Optional<?> wanted
                && got.isPresent() == wanted.isPresent()) {
            got.ifPresent(content -> compare(place, content, wanted.orElseThrow(), tolerance));
        } else if (!actual.equals(expected)) {
            throw new WeftException(place + ": expected " + describe(expected) + ", but got " + describe(actual));
        }
    }

    private static String describe(Object value) {
        return switch (value) {
            case List<?> sequence -> "a sequence of " + sequence.size();
            case Optional<?> optional -> optional.map(DataSet::describe).orElse("an empty optional");
            case Map<?, ?> map -> "a map with the keys " + map.keySet();
            default -> value.toString();
        };
    }

    private static List<Path> outputFiles(Path folder) {
        List<Path> files = files(folder, "output_");
        if (files.isEmpty()) {
            throw new WeftException(folder + ": there is no output_0.pb to compare with");
        }
        return files;
    }

    private static List<Path> files(Path folder, String prefix) {
        List<Path> files = new ArrayList<>();
        TestFolder.numbered(folder, prefix, ".pb").forEach((number, file) -> {
            if (number != files.size()) {
                throw new WeftException(folder + ": " + prefix + files.size() + ".pb is missing");
            }
            files.add(file);
        });
        return files;
    }
}
