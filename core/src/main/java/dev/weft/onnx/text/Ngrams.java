package dev.weft.onnx.text;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.ml.Attributes;
import dev.weft.onnx.ml.Lookup;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** TfIdfVectorizer: counts the n-grams of a pool in each row of tokens. */
public final class Ngrams {
    private enum Mode {
        TF,
        IDF,
        TFIDF
    }

    /** A node of the trie of n-grams, whose edges are tokens' numbers. */
    private static final class Prefix {
        Map<Integer, Prefix> longer = Map.of();

        /** Where its count goes, or -1 if it is no n-gram itself. */
        long column = -1;

        Prefix extend(int token) {
            longer = longer.isEmpty() ? new HashMap<>(2) : longer;
            return longer.computeIfAbsent(token, _ -> new Prefix());
        }
    }

    private final Prefix root = new Prefix();
    private final Lookup tokens;
    private final Mode mode;
    private final long shortest;
    private final long longest;
    private final long mostSkipped;
    private final long width;

    /** By column, as ONNX's reference and ONNX Runtime both take them. */
    private final List<Float> weights;

    public Ngrams(HostNode host) {
        NodeProto node = host.proto();
        Tensor pool = Attributes.vector(host, "pool_");
        this.tokens = new Lookup(pool);
        this.mode = Attributes.choice(node, "mode", Mode.TF);
        this.shortest = node.integer("min_gram_length", 1);
        this.longest = node.integer("max_gram_length", 1);
        this.mostSkipped = node.integer("max_skip_count", 0);
        this.width = width(node);
        this.weights = mode == Mode.TF ? List.of() : node.numbers("weights");
        if (shortest < 1 || longest < shortest || mostSkipped < 0) {
            throw new WeftException("its lengths must rise from 1, and its max_skip_count must not be negative");
        }
        if (!weights.isEmpty() && weights.size() < width) {
            throw new WeftException("it has " + weights.size() + " weights for " + width + " columns");
        }
        index(tokens.findAll(pool), node.integers("ngram_counts"), node.integers("ngram_indexes"));
    }

    /** How many columns the result has. */
    public static long width(NodeProto node) {
        return node.integers("ngram_indexes").stream()
                        .mapToLong(Long::longValue)
                        .max()
                        .orElse(-1)
                + 1;
    }

    private void index(int[] pool, List<Long> starts, List<Long> columns) {
        int number = 0;
        for (int length = 1; length <= starts.size(); length++) {
            long start = starts.get(length - 1);
            long end = length < starts.size() ? starts.get(length) : pool.length;
            if (start < 0 || end < start || end > pool.length || (end - start) % length != 0) {
                throw new WeftException("its ngram_counts do not divide its pool into n-grams");
            }
            for (int first = (int) start; first < end; first += length) {
                Prefix prefix = root;
                for (int i = first; i < first + length; i++) {
                    prefix = prefix.extend(pool[i]);
                }
                if (prefix.column >= 0) {
                    throw new WeftException("its pool has n-gram " + number + " twice");
                }
                if (number == columns.size() || columns.get(number) < 0) {
                    throw new WeftException("its ngram_indexes has no column for n-gram " + number);
                }
                prefix.column = columns.get(number++);
            }
        }
    }

    public Tensor count(Tensor input) {
        if (input.rank() > 2) {
            throw new WeftException("its input must be a vector or a matrix, but is " + input);
        }
        int[] numbers = tokens.findAll(input);
        Tensor result = input.rank() == 2
                ? Tensor.zeros(DataType.FLOAT32, input.size(0), width)
                : Tensor.zeros(DataType.FLOAT32, width);
        int length = input.rank() == 2 ? (int) input.size(1) : numbers.length;
        for (int first = 0; first < numbers.length; first += length) {
            MemorySegment row = result.data().asSlice(first / length * width * Float.BYTES);
            // Skips make no new 1-grams.
            for (int stride = 1; stride - 1 <= (longest == 1 ? 0 : mostSkipped) && stride <= length; stride++) {
                Interrupts.check();
                for (int start = first; start < first + length; start++) {
                    countFrom(numbers, start, stride, first + length, row);
                }
            }
        }
        return result;
    }

    private void countFrom(int[] numbers, int start, int stride, int end, MemorySegment row) {
        Prefix prefix = root;
        for (long length = 1, at = start; prefix != null && length <= longest && at < end; length++, at += stride) {
            prefix = prefix.longer.get(numbers[(int) at]);
            if (prefix != null && prefix.column >= 0 && length >= shortest && (length > 1 || stride == 1)) {
                float weight = weights.isEmpty() ? 1 : weights.get((int) prefix.column);
                float earlier = mode == Mode.IDF ? 0 : row.getAtIndex(ValueLayout.JAVA_FLOAT, prefix.column);
                row.setAtIndex(ValueLayout.JAVA_FLOAT, prefix.column, earlier + weight);
            }
        }
    }
}
