package dev.weft.onnx;

import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A {@link ModelText} with seeded values over the whole range of each type. A declaration may end in {@code ~low:high}
 * for another range, and one that starts with {@code const} is an initialiser.
 */
final class QuantizedModel {
    private static final Pattern DECLARATION = Pattern.compile("(const )?(\\w+):(\\w+)\\[(.*)](?:~(.*):(.*))?");

    private final List<Matcher> inputs = new ArrayList<>();
    private final Random random = new Random(1);
    final ModelText text;

    QuantizedModel(int opset, String statements) {
        List<String> kept = new ArrayList<>();
        Map<String, Tensor> constants = new LinkedHashMap<>();
        for (String statement : statements.split("; *", -1)) {
            Matcher declaration = DECLARATION.matcher(statement);
            if (!declaration.matches()) {
                kept.add(statement);
            } else if (declaration.group(1) != null) {
                constants.put(declaration.group(2), values(declaration, 0, 0));
            } else {
                inputs.add(declaration);
                kept.add(statement.replaceAll("~.*", ""));
            }
        }
        text = new ModelText(opset, String.join(";", kept));
        constants.forEach(text::with);
    }

    /** In the model's order, for these values of the sizes n and m. */
    Map<String, Tensor> feed(long n, long m) {
        Map<String, Tensor> feed = new LinkedHashMap<>();
        inputs.forEach(declaration -> feed.put(declaration.group(2), values(declaration, n, m)));
        return feed;
    }

    /** Half of the integers are at an end of their range, so that neighbours often are together. */
    private Tensor values(Matcher declaration, long n, long m) {
        DataType type = DataType.valueOf(declaration.group(3).toUpperCase(Locale.ROOT));
        long[] shape = Arrays.stream(declaration.group(4).split(",", -1))
                .filter(size -> !size.isEmpty())
                .mapToLong(size -> size.equals("n") ? n : size.equals("m") ? m : Long.parseLong(size))
                .toArray();
        boolean ranged = declaration.group(5) != null;
        double low =
                ranged ? Double.parseDouble(declaration.group(5)) : type.isFloat() ? -2 : (double) Scalars.lowest(type);
        double high =
                ranged ? Double.parseDouble(declaration.group(6)) : type.isFloat() ? 2 : (double) Scalars.highest(type);
        Tensor tensor = Tensor.zeros(type, shape);
        for (long element = 0; element < tensor.elementCount(); element++) {
            boolean extreme = !type.isFloat() && tensor.rank() > 0 && random.nextBoolean();
            double value = low + (high - low) * (extreme ? random.nextInt(2) : random.nextDouble());
            Scalars.store(tensor.data(), type, element, Scalars.fromDouble(type, value));
        }
        return tensor;
    }
}
