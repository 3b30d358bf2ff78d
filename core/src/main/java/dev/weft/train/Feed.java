package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource;
import dev.weft.runtime.Engine;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Deals a data set into batches, and checks them against the network's inputs. */
final class Feed {
    /** The arrays are the network's inputs in their order, and then the target. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Batch(long[] examples, Map<String, Tensor> arrays) {}

    /** Shuffled rows come from main memory, which one thread reads at a few bytes a nanosecond. */
    private static final long BYTES_PER_THREAD = 1 << 15;

    final long size;

    private final Dataset data;
    private final Engine engine;
    private final String place;
    private final List<GraphSource.Port> ports;
    private final List<String> names = new ArrayList<>();
    private final int batchSize;

    /** By number of examples. Shuffled arrays are gathered into the same tensors again and again. */
    private final Map<Integer, Map<String, Tensor>> rooms = new HashMap<>();

    /** Null for the data's own order. */
    private long @Nullable [] order;

    /** @param role what errors call data that come from no file */
    Feed(Dataset data, String role, List<GraphSource.Port> ports, int batchSize, Engine engine) {
        this.engine = engine;
        this.data = data;
        this.size = data.size();
        this.place = data instanceof ArrayDataset arrays && !arrays.source.isEmpty() ? arrays.source : role;
        this.ports = ports;
        this.batchSize = batchSize;
        ports.forEach(port -> names.add(port.name()));
        if (names.contains(Dataset.TARGET)) {
            throw new WeftException(
                    "the network has an input named \"" + Dataset.TARGET + "\", which is the loss's array");
        }
        names.add(Dataset.TARGET);
        if (size < 0 || size > Integer.MAX_VALUE - 8) {
            throw fault("cannot handle " + size + " examples");
        }
        if (data instanceof ArrayDataset arrays) {
            check(arrays.arrays, size);
        }
    }

    WeftException fault(String problem) {
        return new WeftException(place + ": " + problem);
    }

    WeftException fault(WeftException cause) {
        return new WeftException(place + ": " + cause.getMessage(), cause);
    }

    long batchCount() {
        return Math.ceilDiv(size, batchSize);
    }

    /** The first batch, and the last if that is shorter. */
    List<Long> numbersOfEachSize() {
        return size == 0
                ? List.of()
                : size < batchSize || size % batchSize == 0 ? List.of(0L) : List.of(0L, size / batchSize);
    }

    /** The order depends on nothing else, so a restart needs only its counters. */
    void shuffle(long seed, long epoch) {
        SplittableRandom random = new SplittableRandom(new SplittableRandom(seed).nextLong() + epoch);
        long[] shuffled = new long[(int) size];
        for (int position = 0; position < shuffled.length; position++) {
            int other = random.nextInt(position + 1);
            shuffled[position] = shuffled[other];
            shuffled[other] = position;
        }
        order = shuffled;
    }

    Batch fetch(long number) {
        long start = number * batchSize;
        long end = Math.min(size, start + batchSize);
        long[] examples = order == null
                ? LongStream.range(start, end).toArray()
                : Arrays.copyOfRange(order, (int) start, (int) end);
        Map<String, Tensor> given =
                data instanceof ArrayDataset arrays ? gather(arrays, examples) : ask(examples.clone());
        Map<String, Tensor> arranged = new LinkedHashMap<>();
        for (String name : names) {
            Tensor array = Objects.requireNonNull(given.get(name));
            DataType type = array.type();
            // Kernels convert between all other types.
            arranged.put(
                    name, type.isArithmetic() ? array : array.to(type.isFloat() ? DataType.FLOAT32 : DataType.INT32));
        }
        return new Batch(examples, arranged);
    }

    private Map<String, Tensor> ask(long[] examples) {
        Map<String, Tensor> given = data.batch(examples);
        check(given, examples.length);
        return given;
    }

    private Map<String, Tensor> gather(ArrayDataset arrays, long[] examples) {
        Map<String, Tensor> room =
                order == null ? new HashMap<>() : rooms.computeIfAbsent(examples.length, _ -> new HashMap<>());
        for (String name : names) {
            Tensor array = Objects.requireNonNull(arrays.arrays.get(name));
            if (order == null) {
                room.put(name, ArrayDataset.slice(array, examples[0], examples.length));
                continue;
            }
            Tensor rows = room.computeIfAbsent(name, _ -> ArrayDataset.roomFor(array, examples.length));
            int shares = Math.clamp(rows.byteSize() / BYTES_PER_THREAD, 1, engine.threads());
            engine.forEach(
                    shares,
                    share -> ArrayDataset.gather(
                            array,
                            examples,
                            (int) ((long) examples.length * share / shares),
                            (int) ((long) examples.length * (share + 1) / shares),
                            rows));
        }
        return room;
    }

    private void check(Map<String, Tensor> arrays, long length) {
        for (String name : names) {
            Tensor array = arrays.get(name);
            if (array == null) {
                throw fault("there is no array \"" + name + "\"; the network needs " + names + ", and the data have "
                        + new TreeSet<>(arrays.keySet()));
            } else if (array.rank() == 0) {
                throw fault("the array \"" + name + "\" is a scalar, with no axis of examples");
            }
        }
        for (int position = 0; position < names.size(); position++) {
            Tensor array = Objects.requireNonNull(arrays.get(names.get(position)));
            if (data instanceof ArrayDataset && array.size(0) != length) {
                throw fault("the arrays differ in length: \"" + Dataset.TARGET + "\" has " + length + " examples and \""
                        + names.get(position) + "\" has " + array.size(0));
            }
            String problem = array.size(0) != length
                    ? length + " examples were asked for"
                    : array.type() == DataType.STRING
                            ? "training needs numbers"
                            : position < ports.size() ? misfit(array, ports.get(position)) : null;
            if (problem != null) {
                throw fault("the array \"" + names.get(position) + "\" is " + array + ", but " + problem);
            }
        }
    }

    private static @Nullable String misfit(Tensor array, GraphSource.Port port) {
        if (array.type().isFloat() && port.type() != null && !port.type().isFloat()) {
            return "the network takes " + port.type();
        }
        List<Formula> shape = port.shape();
        boolean fits = shape == null || shape.size() == array.rank();
        for (int axis = 1; shape != null && fits && axis < shape.size(); axis++) {
            fits = !shape.get(axis).isConstant() || shape.get(axis).is(array.size(axis));
        }
        return fits ? null : "the network takes the shape " + shape;
    }

    /** Of all examples, if they can be had without reading the whole source. */
    void checkLabels(Labelling labelling) {
        if (data instanceof ArrayDataset arrays) {
            checkLabels(arrays.arrays, null, labelling);
        }
    }

    void checkLabels(Batch batch, Labelling labelling) {
        checkLabels(batch.arrays, batch.examples, labelling);
    }

    private void checkLabels(Map<String, Tensor> arrays, long @Nullable [] examples, Labelling labelling) {
        String problem = labelling.faultIn(
                Objects.requireNonNull(arrays.get(Dataset.TARGET)),
                row -> examples == null ? row : examples[(int) row]);
        if (problem != null) {
            throw fault(problem);
        }
    }
}
