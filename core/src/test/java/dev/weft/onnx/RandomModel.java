package dev.weft.onnx;

import ai.onnxruntime.OrtException;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A small seeded ONNX model, and the value of each of its tensors.
 *
 * <p>It grows by one of {@link RandomSteps} at a time. ONNX Runtime evaluates each step as a model of its own, so none of
 * its rewrites can touch the expected values, and no shape rule is needed here. A step that it refuses is dropped.
 */
final class RandomModel {
    static final int OPSET = 21;

    private static final int MAXIMUM_ELEMENTS = 6000;
    private static final List<RandomSteps> STEPS = List.of(RandomSteps.values());
    private static final Pattern WORD = Pattern.compile("\\b[dav]\\d+\\b");

    /**
     * A named tensor. Given data starts with d, an argument such as a list of axes with a, and a result with v.
     *
     * @param exact whether every correct engine has just these bits, so that a step may round or compare it
     */
    record Value(String name, Tensor tensor, boolean exact) {
        int rank() {
            return tensor.rank();
        }

        long size(int axis) {
            return tensor.size(axis);
        }

        boolean isFloat() {
            return tensor.type() == DataType.FLOAT32;
        }

        @Override
        public String toString() {
            return name;
        }
    }

    /** One way to write the model as a file. */
    record Spelling(ModelText model, Map<String, Tensor> inputs, String text) {}

    /** The step has no operand that suits it. */
    static final class Unsuitable extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    final Random random;
    private final Map<String, Value> values = new LinkedHashMap<>();
    private final List<Value> operands = new ArrayList<>();
    private final List<String> statements = new ArrayList<>();
    private final Set<String> outputs = new LinkedHashSet<>();

    RandomModel(long seed) {
        // Neighbouring seeds of Random start with nearly the same numbers.
        random = new Random(seed * 0x9E3779B97F4A7C15L);
        long[] shape = new long[random.nextBoolean() ? 4 : random.nextInt(1, 4)];
        Arrays.setAll(shape, _ -> random.nextInt(40) == 0 ? 0 : size());
        operands.add(data(DataType.FLOAT32, shape));
        int wanted = random.nextInt(2, 10);
        for (int attempt = 0; attempt < 100 && statements.size() < wanted; attempt++) {
            try {
                grow(STEPS.get(random.nextInt(STEPS.size())));
            } catch (Unsuitable | OrtException _) {
                // Another step is tried.
            }
        }
        outputs.add(operands.getLast().name);
    }

    private void grow(RandomSteps step) throws OrtException {
        String name = "v" + values.size();
        String statement = step.write(this).strip().replace("$", name);
        List<Value> read = mentioned(statement);
        ModelText alone = new ModelText(OPSET, declarations(read, false) + statement + "; return " + name);
        Tensor result = Runs.reference(
                        alone.bytes(), read.stream().map(Value::tensor).toList())
                .getFirst();
        double[] elements = result.toDoubleArray();
        // Large values would turn a tolerable rounding error into a large one at the next subtraction.
        if (elements.length > MAXIMUM_ELEMENTS
                || result.rank() > 6
                || !Arrays.stream(elements).allMatch(element -> Math.abs(element) <= 512)) {
            throw new Unsuitable();
        }
        boolean exact = !step.rounds()
                && read.stream().allMatch(Value::exact)
                && Arrays.stream(elements).allMatch(element -> element * 64 == Math.rint(element * 64));
        operands.add(register(new Value(name, result, exact || !result.type().isFloat())));
        statements.add(statement);
        if (random.nextInt(4) == 0) {
            outputs.add(name);
        }
    }

    private List<Value> mentioned(String text) {
        return WORD.matcher(text)
                .results()
                .map(word -> word.group())
                .distinct()
                .filter(values::containsKey)
                .map(values::get)
                .toList();
    }

    private Value register(Value value) {
        values.put(value.name, value);
        return value;
    }

    /** Mostly small, and now and then on either side of a vector's length. */
    long size() {
        return random.nextInt(6) == 0 ? random.nextInt(7, 20) : random.nextInt(1, 7);
    }

    /** Mostly the latest result that suits, which makes chains; otherwise an earlier one, which makes diamonds. */
    Value operand(Predicate<Value> suits) {
        List<Value> suitable = operands.stream().filter(suits).toList();
        if (suitable.isEmpty()) {
            throw new Unsuitable();
        }
        return random.nextInt(4) > 0 ? suitable.getLast() : suitable.get(random.nextInt(suitable.size()));
    }

    /** Small whole numbers, or for floats quarters, whose sums and products are exact in any order. */
    Value data(DataType type, long... shape) {
        Tensor tensor = Tensor.zeros(type, shape);
        for (long element = 0; element < tensor.elementCount(); element++) {
            double whole = random.nextInt(type.isSigned() ? -8 : 0, type == DataType.BOOL ? 2 : 9);
            Scalars.store(tensor.data(), type, element, Scalars.fromDouble(type, type.isFloat() ? whole / 4 : whole));
        }
        return register(new Value("d" + values.size(), tensor, true));
    }

    Value argument(Tensor tensor) {
        return register(new Value("a" + values.size(), tensor, true));
    }

    Value argument(long... integers) {
        return argument(Tensor.of(integers));
    }

    List<Tensor> expected() {
        return outputs.stream().map(name -> values.get(name).tensor).toList();
    }

    /**
     * @param constant which of the given tensors are initialisers; the others are inputs
     * @param symbolic whether the sizes of data are declared by name
     */
    Spelling spell(Predicate<Value> constant, boolean symbolic) {
        String body = statements.stream().map(statement -> statement + "; ").collect(Collectors.joining()) + "return "
                + String.join(" ", outputs);
        Map<Boolean, List<Value>> given = mentioned(body).stream()
                .filter(value -> !value.name.startsWith("v"))
                .collect(Collectors.partitioningBy(constant));
        StringBuilder text = new StringBuilder(declarations(given.get(false), symbolic) + body);
        ModelText model = new ModelText(OPSET, text.toString());
        given.get(true).forEach(value -> model.with(value.name, value.tensor));
        Map<String, Tensor> inputs = new LinkedHashMap<>();
        given.get(false).forEach(value -> inputs.put(value.name, value.tensor));
        for (Value value : mentioned(body)) {
            text.append("\n  ").append(value.name).append(' ').append(value.tensor);
            text.append(value.name.startsWith("a") ? " " + Arrays.toString(value.tensor.toDoubleArray()) : "");
        }
        return new Spelling(model, inputs, text.toString());
    }

    private static String declarations(List<Value> inputs, boolean symbolic) {
        StringBuilder text = new StringBuilder();
        for (Value input : inputs) {
            StringJoiner sizes = new StringJoiner(",", input.name + ":" + input.tensor.type() + "[", "]; ");
            for (long size : input.tensor.shape()) {
                sizes.add(symbolic && input.name.startsWith("d") ? "?" : Long.toString(size));
            }
            text.append(sizes);
        }
        return text.toString();
    }
}
