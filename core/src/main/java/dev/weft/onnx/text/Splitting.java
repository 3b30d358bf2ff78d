package dev.weft.onnx.text;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.NodeProto;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/** Cuts each string of a tensor into pieces, which lie along a new last axis. */
public final class Splitting {
    /** Padding can make a result far larger than its input, and a tensor of strings is on the heap. */
    private static final long MAXIMUM_ELEMENTS = Runtime.getRuntime().maxMemory() / 32;

    private Splitting() {}

    /** The length of an array for a result's elements. */
    public static int length(long... shape) {
        double count = Arrays.stream(shape).asDoubleStream().reduce(1, (a, b) -> a * b);
        if (count > Math.min(MAXIMUM_ELEMENTS, Integer.MAX_VALUE - 8)) {
            throw new WeftException("its result of shape " + Arrays.toString(shape) + " is too large for the heap");
        }
        return (int) count;
    }

    /**
     * StringSplit: the pieces, and how many each string has.
     *
     * @param delimiter empty for any run of white space
     * @param mostCuts negative for no limit
     */
    public static List<Tensor> split(Tensor input, String delimiter, long mostCuts) {
        List<List<String>> rows = new ArrayList<>();
        for (String text : input.toStringArray()) {
            Interrupts.check();
            rows.add(delimiter.isEmpty() ? words(text, mostCuts) : fields(text, delimiter, mostCuts));
        }
        long[] counts = rows.stream().mapToLong(List::size).toArray();
        return List.of(padded(input, rows, ""), Tensor.of(counts, input.shape()));
    }

    private static List<String> fields(String text, String delimiter, long mostCuts) {
        List<String> fields = new ArrayList<>();
        int start = 0;
        for (int end = text.indexOf(delimiter);
                end >= 0 && fields.size() != mostCuts;
                end = text.indexOf(delimiter, start)) {
            fields.add(text.substring(start, end));
            start = end + delimiter.length();
        }
        fields.add(text.substring(start));
        return fields;
    }

    private static List<String> words(String text, long mostCuts) {
        String stripped = text.strip();
        int limit = mostCuts < 0 || mostCuts > text.length() ? -1 : (int) mostCuts + 1;
        return stripped.isEmpty() ? List.of() : List.of(stripped.split("\\p{javaWhitespace}+", limit));
    }

    /** Microsoft's Tokenizer, whose tokens are what one pattern matches, or what several leave, or single characters. */
    public static UnaryOperator<Tensor> tokenizer(NodeProto node) {
        List<String> separators = node.texts("separators");
        String expression = node.text("tokenexp", "");
        long shortest = node.integer("mincharnum", 1);
        boolean characters = separators.equals(List.of(""));
        if (separators.isEmpty() == expression.isEmpty()) {
            throw new WeftException("it must have either separators or tokenexp");
        }
        if (shortest < 1 || (characters && shortest > 1)) {
            throw new WeftException("its mincharnum cannot be " + shortest);
        }
        boolean keepsMatches = characters || separators.isEmpty();
        List<Regex> patterns = keepsMatches
                ? List.of(new Regex(characters ? "(?s)." : expression))
                : separators.stream().map(Regex::new).toList();
        boolean marks = node.integer("mark", 0) != 0;
        String padding = node.text("pad_value", "");
        return input -> {
            if (input.rank() != 1 && input.rank() != 2) {
                throw new WeftException("its input must be a vector or a matrix, but is " + input);
            }
            List<Regex.Search> searches = patterns.stream().map(Regex::search).toList();
            List<List<String>> rows = new ArrayList<>();
            for (String text : input.toStringArray()) {
                Interrupts.check();
                List<String> tokens = List.of(text);
                for (Regex.Search search : searches) {
                    tokens = cut(tokens, search, keepsMatches, shortest);
                }
                rows.add(tokens);
            }
            for (List<String> tokens : marks ? rows : List.<List<String>>of()) {
                tokens.addFirst("\2");
                tokens.addLast("\3");
            }
            return padded(input, rows, padding);
        };
    }

    /** What the pattern matches, or else what lies between. An empty match stands for the character after it. */
    private static List<String> cut(List<String> texts, Regex.Search search, boolean keepsMatches, long shortest) {
        List<String> tokens = new ArrayList<>();
        for (String text : texts) {
            int from = 0;
            while (from < text.length()) {
                boolean found = search.find(text, from);
                int start = found ? search.start() : text.length();
                int end = found ? search.end() : text.length();
                String token = keepsMatches ? text.substring(start, end) : text.substring(from, start);
                if (token.codePointCount(0, token.length()) >= shortest) {
                    tokens.add(token);
                }
                from = end > start || end == text.length() ? end : text.offsetByCodePoints(end, 1);
            }
        }
        return tokens;
    }

    private static Tensor padded(Tensor input, List<List<String>> rows, String padding) {
        int width = rows.stream().mapToInt(List::size).max().orElse(0);
        long[] shape = Arrays.copyOf(input.shape(), input.rank() + 1);
        shape[input.rank()] = width;
        String[] elements = new String[length(shape)];
        Arrays.setAll(
                elements,
                i -> i % width < rows.get(i / width).size()
                        ? rows.get(i / width).get(i % width)
                        : padding);
        return Tensor.of(elements, shape);
    }
}
