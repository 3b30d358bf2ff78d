package dev.weft.vm;

import dev.weft.memory.Budget;
import dev.weft.memory.Storage;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The garbage collector's bytes that one invocation has taken from a budget. What has become garbage is found by counting
 * what is left, so the tally keeps no tensor alive.
 */
final class Tally {
    /** So that a run with few tensors is never counted. */
    private static final long SLACK_BYTES = 1 << 16;

    private final Budget budget;
    private final List<Invocation.Frame> frames;
    private final @Nullable Object[] inputs;
    private long takenBytes;

    /** Taken by the call under way, so in no register yet. */
    private long freshBytes;

    private long dueBytes = SLACK_BYTES;

    /** What the inputs lead to is the caller's, and does not count. */
    Tally(Budget budget, List<Invocation.Frame> frames, @Nullable Object[] inputs) {
        this.budget = budget;
        this.frames = frames;
        this.inputs = inputs;
    }

    void take(long bytes) {
        budget.take(bytes);
        takenBytes += bytes;
        freshBytes += bytes;
    }

    void endCall() {
        freshBytes = 0;
    }

    /** Whether the garbage may outweigh the rest, and keep other runs from memory. */
    boolean isDue() {
        return takenBytes > dueBytes && budget.isCapped();
    }

    void recount() {
        Set<Object> visited = Collections.newSetFromMap(new IdentityHashMap<>());
        bytesUnder(Arrays.asList(inputs), visited);
        long liveBytes = freshBytes;
        for (Invocation.Frame frame : frames) {
            liveBytes += bytesUnder(Arrays.asList(frame.registers), visited);
        }
        keep(Math.min(liveBytes, takenBytes));
        dueBytes = 2 * takenBytes + SLACK_BYTES;
    }

    /** Gives back the rest. */
    void keep(long bytes) {
        if (bytes < takenBytes) {
            budget.giveBack(takenBytes - bytes);
            takenBytes = bytes;
        }
    }

    private static long bytesUnder(List<? extends @Nullable Object> root, Set<Object> visited) {
        long bytes = 0;
        ArrayDeque<List<? extends @Nullable Object>> pending = new ArrayDeque<>(List.of(root));
        while (!pending.isEmpty()) {
            for (Object value : pending.pop()) {
                if (value instanceof Tensor tensor) {
                    Storage storage = TensorAccess.storageOf(tensor);
                    boolean isTaken = !storage.isPooled() && !storage.isReadOnly();
                    bytes += isTaken && visited.add(storage) ? storage.byteSize() : 0;
                } else if (value instanceof Tuple tuple && visited.add(tuple)) {
                    pending.push(Arrays.asList(tuple.items));
                } else if (value instanceof List<?> list
                        && !list.isEmpty()
                        && list.getFirst() instanceof Tensor
                        && visited.add(list)) {
                    pending.push(list);
                }
            }
        }
        return bytes;
    }
}
