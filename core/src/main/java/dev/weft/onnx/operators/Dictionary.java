package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.host.MapRows;
import dev.weft.onnx.ml.Attributes;
import dev.weft.onnx.ml.Lookup;
import dev.weft.onnx.text.NumberText;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Operators between maps and tensors. */
enum Dictionary implements HostOperator {
    CastMap("1: X cast_to=string map_form=string max_map=int"),
    DictVectorizer("1: X int64_vocabulary=ints string_vocabulary=strings"),
    ZipMap("1: X classlabels_int64s=ints classlabels_strings=strings");

    private enum Target {
        TO_FLOAT(DataType.FLOAT32),
        TO_STRING(DataType.STRING),
        TO_INT64(DataType.INT64);

        final DataType type;

        Target(DataType type) {
            this.type = type;
        }
    }

    private enum Form {
        DENSE,
        SPARSE
    }

    /** A short attribute must not ask for much heap. */
    private static final int MAXIMUM_SPARSE_LENGTH = 1 << 24;

    private final String signatures;

    Dictionary(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String domain() {
        return MACHINE_LEARNING;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public Body prepare(HostNode node) {
        return switch (this) {
            case CastMap -> castMap(node.proto());
            case DictVectorizer -> vectorizer(Attributes.vector(node, vocabulary(node.proto())));
            case ZipMap -> zip(Attributes.vector(node, "classlabels_"));
        };
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        return this == DictVectorizer
                ? List.of(
                        Guess.of(DataType.FLOAT32, Formula.ONE, Formula.of(Attributes.length(node, vocabulary(node)))))
                : List.of();
    }

    private static String vocabulary(NodeProto node) {
        return node.texts("string_vocabulary").isEmpty() ? "int64_vocabulary" : "string_vocabulary";
    }

    private static Body zip(Tensor labels) {
        List<Object> keys = new ArrayList<>();
        for (long i = 0; i < labels.elementCount(); i++) {
            keys.add(Lookup.element(labels, i));
        }
        return call -> {
            Tensor scores = call.tensor(0);
            int rank = scores.rank();
            if (!scores.type().isFloat() || rank < 1 || rank > 2 || scores.size(rank - 1) != keys.size()) {
                throw new WeftException("its input must be rows of " + keys.size() + " floats, but is " + scores);
            }
            return List.of(new MapRows(keys, rank == 2 ? scores : scores.reshape(1, keys.size())));
        };
    }

    /** A key that the vocabulary lacks is ignored, as scikit-learn ignores it. */
    private static Body vectorizer(Tensor vocabulary) {
        Lookup lookup = new Lookup(vocabulary);
        return call -> {
            Map<?, ?> map = call.map(0);
            int[] sources = absent((int) vocabulary.elementCount());
            int entry = 0;
            for (Object key : map.keySet()) {
                int position = lookup.find(vocabulary.type() == DataType.STRING ? string(key) : integer(key));
                if (position != Lookup.ABSENT) {
                    sources[position] = entry;
                }
                entry++;
            }
            return List.of(Lookup.take(vector(map.values()), sources, 1, sources.length));
        };
    }

    private static Body castMap(NodeProto node) {
        DataType type = Attributes.choice(node, "cast_to", Target.TO_FLOAT).type;
        boolean sparse = Attributes.choice(node, "map_form", Form.DENSE) == Form.SPARSE;
        long length = node.integer("max_map", 1);
        if (sparse && (length < 1 || length > MAXIMUM_SPARSE_LENGTH)) {
            throw new WeftException("its max_map must be from 1 to " + MAXIMUM_SPARSE_LENGTH + ", but is " + length);
        }
        Tensor padding = type == DataType.STRING ? Tensor.of(new String[] {"0"}) : Tensor.zeros(type, 1);
        return call -> {
            TreeMap<Long, Object> sorted = new TreeMap<>();
            call.map(0).forEach((key, value) -> sorted.put(integer(key), value));
            Tensor values = NumberText.convert(vector(sorted.values()), type);
            if (!sparse) {
                return List.of(values.reshape(1, values.elementCount()));
            }
            int[] sources = absent((int) length);
            int entry = 0;
            for (long key : sorted.keySet()) {
                if (key < 0 || key >= length) {
                    throw new WeftException("the key " + key + " is outside [0, " + length + ")");
                }
                sources[(int) key] = entry++;
            }
            return List.of(Lookup.take(values, sources, padding, 1, length));
        };
    }

    private static int[] absent(int length) {
        int[] positions = new int[length];
        Arrays.fill(positions, Lookup.ABSENT);
        return positions;
    }

    /** A map's values, in the type of the first. No values are float32. */
    private static Tensor vector(Collection<?> values) {
        Object first = values.isEmpty() ? null : values.iterator().next();
        if (first instanceof String) {
            return Tensor.of(values.stream().map(Dictionary::string).toArray(String[]::new));
        }
        if (first instanceof Long || first instanceof Integer) {
            return Tensor.of(values.stream().mapToLong(Dictionary::integer).toArray());
        }
        Tensor doubles = Tensor.of(values.stream()
                .mapToDouble(value -> as(Number.class, "a number", value).doubleValue())
                .toArray());
        return first instanceof Double ? doubles : doubles.to(DataType.FLOAT32);
    }

    private static String string(@Nullable Object value) {
        return as(String.class, "a string", value);
    }

    private static Long integer(@Nullable Object value) {
        return value instanceof Integer small ? Long.valueOf(small) : as(Long.class, "an integer", value);
    }

    private static <T> T as(Class<T> kind, String wanted, @Nullable Object value) {
        if (value == null || !kind.isInstance(value)) {
            throw new WeftException("its map has " + value + " where it must have " + wanted);
        }
        return kind.cast(value);
    }
}
