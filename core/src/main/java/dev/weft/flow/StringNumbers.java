package dev.weft.flow;

import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Numbers the strings of one call of a region, whose kernels can then move and compare them as integers. */
final class StringNumbers {
    private final List<String> constants;
    private final List<String> others = new ArrayList<>();
    private final Map<String, Integer> numbers = new HashMap<>();

    /** The region's own strings, each numbered by its position. */
    StringNumbers(List<String> constants) {
        this.constants = constants;
    }

    Tensor number(Tensor strings) {
        for (int number = numbers.size(); number < constants.size(); number++) {
            numbers.put(constants.get(number), number);
        }
        String[] texts = strings.toStringArray();
        int[] result = new int[texts.length];
        for (int position = 0; position < texts.length; position++) {
            Integer earlier = numbers.putIfAbsent(texts[position], numbers.size());
            if (earlier == null) {
                others.add(texts[position]);
            }
            result[position] = earlier == null ? numbers.size() - 1 : earlier;
        }
        return Tensor.of(result, strings.shape());
    }

    Tensor spell(Tensor numbered) {
        int[] given = numbered.toIntArray();
        String[] texts = new String[given.length];
        for (int position = 0; position < given.length; position++) {
            int number = given[position];
            texts[position] = number < constants.size() ? constants.get(number) : others.get(number - constants.size());
        }
        return Tensor.of(texts, numbered.shape());
    }
}
