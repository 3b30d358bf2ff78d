package dev.weft.vm;

import dev.weft.memory.Storage;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that grows along axis 0, and the builtins on it. It outlives the run that made it, so its memory belongs to
 * the garbage collector and not to the pool. A refused operation changes nothing. One sequence, so one thread at a time.
 */
final class KvCache {
    private Tensor rows;
    private long filled;

    /** The row that a full window overwrites next. The window's size stands for its first row after the sinks. */
    private long ringPosition;

    private KvCache(Tensor rows) {
        this.rows = rows;
    }

    static KvCache create(Operands in) {
        long[] reserve = in.shape(1);
        long fill = in.count() > 2 ? in.integer(2) : -1;
        if (reserve.length == 0) {
            throw in.fault("a cache needs at least one axis");
        }
        KvCache cache = new KvCache(Tensor.zeros(in.tensor(0).type(), reserve));
        cache.appendRows(in, cache.matching(in, 0));
        if (fill > cache.rows.size(0)) {
            throw in.fault("cannot fill " + fill + " rows of " + cache.rows.size(0));
        } else if (fill >= 0) {
            cache.setFilled(fill);
        }
        return cache;
    }

    KvCache append(Operands in) {
        appendRows(in, matching(in, 1));
        return this;
    }

    KvCache update(Operands in) {
        Tensor value = matching(in, 1);
        if (value.size(0) != filled) {
            throw in.fault("the cache holds " + filled + " rows, but got " + value.size(0));
        }
        write(value, 0, 0, filled);
        return this;
    }

    /** Read-only, which also makes an invocation copy it for its caller, whom a later step must not surprise. */
    Tensor view(Operands in) {
        long[] shape = shapeWith(filled);
        if (in.get(1) != null && !Arrays.equals(in.shape(1), shape)) {
            throw in.fault("the cache holds " + Arrays.toString(shape) + ", not " + Arrays.toString(in.shape(1)));
        }
        return TensorAccess.over(Storage.borrowed(rows.data().asReadOnly()), 0, rows.type(), shape);
    }

    KvCache overrideWindow(Operands in, long sinks) {
        Tensor given = matching(in, 1);
        long window = in.integer(2);
        long count = given.size(0);
        if (sinks < 0 || window < sinks || count > window - sinks) {
            throw in.fault(count + " rows do not fit a window of " + window + " with " + sinks + " sinks");
        }
        if (filled > window) {
            throw in.fault("the cache holds " + filled + " rows, more than the window of " + window);
        }
        // The first write could change what the second reads.
        Tensor value = given.data().asOverlappingSlice(rows.data()).isPresent() ? given.copy() : given;
        long start = filled < window ? filled : Math.max(ringPosition, sinks);
        long beforeWrap = Math.min(count, window - start);
        reserve(start + beforeWrap);
        write(value, 0, start, beforeWrap);
        write(value, beforeWrap, sinks, count - beforeWrap);
        filled = Math.max(filled, start + beforeWrap);
        ringPosition = beforeWrap == count ? start + count : sinks + count - beforeWrap;
        return this;
    }

    static @Nullable Object popEach(Operands in) {
        long count = in.integer(1);
        Set<KvCache> caches = cachesOf(in);
        for (KvCache cache : caches) {
            if (count < 0 || count > cache.filled) {
                throw in.fault("cannot drop " + count + " rows of " + cache.filled);
            }
        }
        for (KvCache cache : caches) {
            if (count > 0) {
                cache.setFilled(cache.filled - count);
            }
        }
        return null;
    }

    static @Nullable Object clearEach(Operands in) {
        for (KvCache cache : cachesOf(in)) {
            cache.setFilled(0);
        }
        return null;
    }

    private static Set<KvCache> cachesOf(Operands in) {
        Set<KvCache> caches = new LinkedHashSet<>();
        for (Object item : in.tuple(0).items) {
            if (!(item instanceof KvCache cache)) {
                throw in.fault("the tuple must hold KV caches, but holds " + Values.describe(item));
            }
            caches.add(cache);
        }
        return caches;
    }

    private Tensor matching(Operands in, int index) {
        Tensor value = in.tensor(index);
        if (value.type() != rows.type()
                || value.rank() == 0
                || !Arrays.equals(value.shape(), shapeWith(value.size(0)))) {
            throw in.fault("the rows of " + value.type() + Arrays.toString(value.shape())
                    + " do not match those of the cache, " + rows.type() + Arrays.toString(rows.shape()));
        }
        return value;
    }

    private void appendRows(Operands in, Tensor value) {
        // Rows without elements take no memory, so nothing else bounds their count.
        if (value.size(0) > Long.MAX_VALUE - filled) {
            throw in.fault("the cache cannot count that many rows");
        }
        reserve(filled + value.size(0));
        write(value, 0, filled, value.size(0));
        setFilled(filled + value.size(0));
    }

    private void setFilled(long count) {
        filled = count;
        ringPosition = count;
    }

    private void reserve(long needed) {
        long capacity = rows.size(0);
        if (needed <= capacity) {
            return;
        }
        while (capacity < needed) {
            capacity = capacity > Long.MAX_VALUE / 2 ? needed : Math.max(1, 2 * capacity);
        }
        Tensor old = rows;
        rows = Tensor.zeros(old.type(), shapeWith(capacity));
        write(old, 0, 0, filled);
    }

    private void write(Tensor source, long sourceRow, long row, long count) {
        if (count > 0) {
            long rowBytes = source.byteSize() / source.size(0);
            MemorySegment.copy(source.data(), sourceRow * rowBytes, rows.data(), row * rowBytes, count * rowBytes);
        }
    }

    private long[] shapeWith(long rowCount) {
        long[] shape = rows.shape();
        shape[0] = rowCount;
        return shape;
    }
}
