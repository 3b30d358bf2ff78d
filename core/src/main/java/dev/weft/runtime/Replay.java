package dev.weft.runtime;

import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.tensor.Tensor;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.Shape;
import dev.weft.vm.internal.Caller;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * What a program's body does, worked out for one set of sizes. A small body that runs again and again, as in a loop, would
 * otherwise spend as long on its bytecode and its memory as in its kernels. Thread-safe.
 */
public final class Replay {
    /** The memory stays with the caller to the end of its run. A body that needs more hardly feels its bytecode. */
    private static final long MOST_BYTES = 1 << 18;

    /** A tensor of the body: one of its arguments after the heap or, if that is -1, a part of its workspace. */
    record Place(int argument, Formula offsetBytes) {}

    record Call(String launch, List<Place> places) {}

    /** The body as {@link BytecodeGenerator} wrote it. A copy is its source and its destination. */
    record Script(List<Call> calls, List<List<Place>> copies, Formula workspaceBytes) {}

    @SuppressWarnings("ArrayRecordComponent") // Never compared, and read in every trip.
    private record Step(Launch launch, Launch.Prepared prepared, int[] arguments, long[] offsets) {}

    private final List<Step> steps = new ArrayList<>();
    private final List<List<Place>> copies;
    private final long workspaceBytes;
    private long scratchBytes;

    private Replay(Script script, ToLongFunction<Atom> sizes) {
        this.copies = script.copies;
        this.workspaceBytes = script.workspaceBytes.evaluate(sizes);
    }

    /** Null if the body is large, or gives a constant. */
    static @Nullable Replay of(
            Script script,
            Map<String, PackedFunction> functions,
            List<Atom.Symbol> symbols,
            ToLongFunction<Atom> sizes) {
        Replay replay = new Replay(script, sizes);
        if (replay.workspaceBytes > MOST_BYTES
                || script.copies.stream().anyMatch(copy -> copy.getFirst().argument < 0)) {
            return null;
        }
        Shape values = Shape.of(symbols.stream().mapToLong(sizes).toArray());
        for (Call call : script.calls) {
            Launch launch = (Launch) Objects.requireNonNull(functions.get(call.launch));
            Launch.Prepared prepared = launch.prepare(values);
            replay.scratchBytes = Math.max(replay.scratchBytes, prepared.sizing.allScratchBytes());
            replay.steps.add(new Step(
                    launch,
                    prepared,
                    call.places.stream().mapToInt(Place::argument).toArray(),
                    call.places.stream()
                            .mapToLong(place -> place.offsetBytes.evaluate(sizes))
                            .toArray()));
        }
        return replay.scratchBytes > MOST_BYTES ? null : replay;
    }

    /** The tensors are the inputs that gave the sizes, or their like, and new outputs. The caller keeps the engine open. */
    public void run(Tensor[] tensors, Caller caller) {
        run(tensors, caller.borrow(workspaceBytes + scratchBytes));
    }

    /** The same outside a VM. */
    void run(Tensor[] tensors, Pool pool) {
        Storage memory = pool.allocate(workspaceBytes + scratchBytes);
        try {
            run(tensors, memory.segment());
        } finally {
            memory.release();
        }
    }

    private void run(Tensor[] tensors, MemorySegment memory) {
        MemorySegment scratch = memory.asSlice(workspaceBytes);
        for (Step step : steps) {
            MemorySegment[] buffers = step.launch.buffers();
            for (int position = 0; position < step.arguments.length; position++) {
                long bytes = step.prepared.bytes[position];
                int argument = step.arguments[position];
                MemorySegment buffer =
                        argument < 0 ? memory.asSlice(step.offsets[position], bytes) : tensors[argument].data();
                if (buffer.byteSize() != bytes) {
                    throw new IllegalStateException(
                            "a replay was given " + tensors[argument] + " for " + bytes + " bytes");
                }
                buffers[step.launch.slot(position)] = buffer;
            }
            step.launch.run(buffers, step.prepared, scratch, null);
        }
        for (List<Place> copy : copies) {
            tensors[copy.getLast().argument].data().copyFrom(tensors[copy.getFirst().argument].data());
        }
    }
}
