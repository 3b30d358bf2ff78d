package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.ml.Attributes;
import dev.weft.onnx.text.Ngrams;
import dev.weft.onnx.text.Regex;
import dev.weft.onnx.text.Splitting;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** Operators that look inside strings. Those that only move or compare them treat them as numbers. */
enum Text implements HostOperator {
    RegexFullMatch("20: X pattern=string"),
    StringConcat("20: X Y"),
    StringNormalizer("10: X case_change_action=string is_case_sensitive=int locale=string stopwords=strings"),
    StringSplit("20: X delimiter=string maxsplit=int ->2"),
    TfIdfVectorizer("9: X mode=string! min_gram_length=int! max_gram_length=int! max_skip_count=int!"
            + " ngram_counts=ints! ngram_indexes=ints! pool_int64s=ints pool_strings=strings weights=floats"),
    Tokenizer("1: X mark=int! mincharnum=int! pad_value=string! separators=strings tokenexp=string");

    private enum Case {
        NONE,
        LOWER,
        UPPER
    }

    private final String signatures;

    Text(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String domain() {
        return this == Tokenizer ? MICROSOFT : "";
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public Body prepare(HostNode host) {
        NodeProto node = host.proto();
        return switch (this) {
            case RegexFullMatch -> unary(matcher(new Regex(node.text("pattern", ""))));
            case StringConcat -> call -> List.of(concatenate(call.tensor(0), call.tensor(1)));
            case StringNormalizer -> unary(normalizer(node));
            case StringSplit ->
                call -> Splitting.split(call.tensor(0), node.text("delimiter", ""), node.integer("maxsplit", -1));
            case TfIdfVectorizer -> unary(new Ngrams(host)::count);
            case Tokenizer -> unary(Splitting.tokenizer(node));
        };
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        Guess input = inputs.getFirst();
        if (this == RegexFullMatch) {
            return List.of(input.withType(DataType.BOOL));
        }
        if (this == TfIdfVectorizer) {
            Formula width = Formula.of(Ngrams.width(node));
            return List.of(
                    input.shape() == null || input.shape().size() == 2
                            ? Guess.of(DataType.FLOAT32, input.extent(0), width)
                            : Guess.of(DataType.FLOAT32, width));
        }
        if (input.shape() == null || this == StringConcat) {
            return List.of(input.withType(DataType.STRING));
        }
        Formula[] shape = input.shape().toArray(new Formula[input.shape().size() + (this == StringNormalizer ? 0 : 1)]);
        if (shape.length > 0) {
            shape[shape.length - 1] = Guess.ANY;
        }
        Guess pieces = Guess.of(DataType.STRING, shape);
        return this == StringSplit ? List.of(pieces, input.withType(DataType.INT64)) : List.of(pieces);
    }

    private static Body unary(UnaryOperator<Tensor> function) {
        return call -> List.of(function.apply(call.tensor(0)));
    }

    private static UnaryOperator<Tensor> matcher(Regex regex) {
        return input -> {
            Regex.Search search = regex.search();
            String[] strings = input.toStringArray();
            boolean[] matches = new boolean[strings.length];
            for (int i = 0; i < strings.length; i++) {
                Interrupts.pace(i);
                matches[i] = search.matchesAll(strings[i]);
            }
            return Tensor.of(matches, input.shape());
        };
    }

    private static Tensor concatenate(Tensor left, Tensor right) {
        long[] shape = new long[Math.max(left.rank(), right.rank())];
        for (int fromEnd = 1; fromEnd <= shape.length; fromEnd++) {
            long a = extent(left, fromEnd);
            long b = extent(right, fromEnd);
            if (a != b && a != 1 && b != 1) {
                throw new WeftException("cannot broadcast " + left + " with " + right);
            }
            shape[shape.length - fromEnd] = a == 1 ? b : a;
        }
        String[] joined = new String[Splitting.length(shape)];
        for (int index = 0; index < joined.length; index++) {
            Interrupts.pace(index);
            joined[index] = broadcast(left, shape, index) + broadcast(right, shape, index);
        }
        return Tensor.of(joined, shape);
    }

    private static long extent(Tensor tensor, int fromEnd) {
        return fromEnd > tensor.rank() ? 1 : tensor.size(tensor.rank() - fromEnd);
    }

    /** The element that broadcasting puts at a row-major position of the shape. */
    private static String broadcast(Tensor tensor, long[] shape, long index) {
        long rest = index;
        long position = 0;
        long stride = 1;
        for (int fromEnd = 1; fromEnd <= tensor.rank(); fromEnd++) {
            position += rest % extent(tensor, fromEnd) * stride;
            stride *= extent(tensor, fromEnd);
            rest /= shape[shape.length - fromEnd];
        }
        return tensor.getString(position);
    }

    private static UnaryOperator<Tensor> normalizer(NodeProto node) {
        Case change = Attributes.choice(node, "case_change_action", Case.NONE);
        // Such as en_US.UTF-8. Only the language affects case.
        Locale locale = Locale.of(node.text("locale", "en").split("[-_.@]", -1)[0]);
        Case folding = node.integer("is_case_sensitive", 0) != 0 ? Case.NONE : Case.LOWER;
        Set<String> stopWords = node.texts("stopwords").stream()
                .map(word -> changeCase(word, folding, locale))
                .collect(Collectors.toSet());
        return input -> {
            if (input.rank() != 1 && !(input.rank() == 2 && input.size(0) == 1)) {
                throw new WeftException("its input must be a vector or one row, but is " + input);
            }
            String[] kept = Arrays.stream(input.toStringArray())
                    .filter(word -> stopWords.isEmpty() || !stopWords.contains(changeCase(word, folding, locale)))
                    .map(word -> changeCase(word, change, locale))
                    .toArray(String[]::new);
            Tensor words = Tensor.of(kept.length == 0 && input.elementCount() > 0 ? new String[] {""} : kept);
            return input.rank() == 1 ? words : words.reshape(1, words.elementCount());
        };
    }

    private static String changeCase(String text, Case change, Locale locale) {
        Interrupts.check();
        return switch (change) {
            case NONE -> text;
            case LOWER -> text.toLowerCase(locale);
            case UPPER -> text.toUpperCase(locale);
        };
    }
}
