package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.memory.Storage;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/** Examples in arrays as long as the target. Only a network can tell whether one of another length is a fault. */
final class ArrayDataset implements Dataset {
    /** The file, or empty. */
    final String source;

    final Map<String, Tensor> arrays;
    private final long size;

    ArrayDataset(String source, Map<String, Tensor> arrays) {
        this.source = source;
        this.arrays = new TreeMap<>(arrays);
        Tensor target = arrays.get(TARGET);
        this.size = target == null || target.rank() == 0 ? 0 : target.size(0);
    }

    @Override
    public long size() {
        return size;
    }

    @Override
    public Map<String, Tensor> batch(long[] examples) {
        for (long example : examples) {
            if (example < 0 || example >= size) {
                throw new WeftException("there is no example " + example + " among " + size);
            }
        }
        Map<String, Tensor> batch = new LinkedHashMap<>();
        arrays.forEach((name, array) -> {
            if (array.rank() > 0 && array.size(0) == size) {
                Tensor room = roomFor(array, examples.length);
                gather(array, examples, 0, examples.length, room);
                batch.put(name, room);
            }
        });
        return batch;
    }

    static Tensor roomFor(Tensor array, int examples) {
        long[] shape = array.shape();
        shape[0] = examples;
        return Tensor.zeros(array.type(), shape);
    }

    /** A view of consecutive examples. */
    static Tensor slice(Tensor array, long first, int examples) {
        long[] shape = array.shape();
        long bytes = array.byteSize() / shape[0];
        shape[0] = examples;
        return TensorAccess.over(Storage.borrowed(array.data()), first * bytes, array.type(), shape);
    }

    /** Fills those rows of the room. */
    static void gather(Tensor array, long[] examples, int start, int end, Tensor room) {
        MemorySegment from = array.data();
        MemorySegment to = room.data();
        long bytes = array.byteSize() / Math.max(1, array.size(0));
        for (int row = start; row < end; row++) {
            MemorySegment.copy(from, examples[row] * bytes, to, row * bytes, bytes);
        }
    }
}
