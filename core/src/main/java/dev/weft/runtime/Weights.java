package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.blueprint.Blueprint;
import dev.weft.graph.Origin;
import dev.weft.memory.Mirror;
import dev.weft.memory.Pool;
import dev.weft.memory.Slabs;
import dev.weft.memory.Storage;
import dev.weft.schedule.Plan;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes the constants of one program resident, in the layouts that its kernels read. A weight that is only packed or summed
 * passes through a temporary, so just the result stays. What another program of the engine has made is shared.
 * Once its constants have been computed, any number of threads may ask for weights.
 */
final class Weights {
    /** Its memory is freed when this object is unreachable, or the engine closes. */
    static final class Weight {
        final Tensor bytes;

        private Weight(Storage storage) {
            this.bytes = bytesOf(storage);
        }
    }

    private final List<Blueprint.Constant> constants;
    private final Holdings holdings;
    private final Slabs resident;
    private final Pool temporaries;
    private final int threads;

    /** By position among the constants. */
    private final Map<Integer, Weight> computed = new HashMap<>();

    /** By key, so that a weight which two threads want is made once. They nest only from a weight to its sources. */
    private final Map<Object, Object> locks = new ConcurrentHashMap<>();

    Weights(List<Blueprint.Constant> constants, Holdings holdings, Slabs resident, Pool temporaries, int threads) {
        this.constants = constants;
        this.holdings = holdings;
        this.resident = resident;
        this.temporaries = temporaries;
        this.threads = threads;
    }

    /** A constant in its plain layout. */
    Weight plain(int constant) {
        if (constants.get(constant) instanceof Blueprint.Stored stored) {
            return make(stored.data(), null, stored.byteSize(), destination -> load(stored, destination));
        }
        return Objects.requireNonNull(computed.get(constant));
    }

    private static void load(Blueprint.Stored stored, Storage destination) {
        Mirror mirror = destination.mirror();
        if (mirror == null) {
            stored.data().copyTo(destination.segment());
            return;
        }
        // So that the host keeps no copy.
        try (Arena arena = Arena.ofShared()) {
            MemorySegment staged = arena.allocate(stored.byteSize(), Storage.ALIGNMENT);
            stored.data().copyTo(staged);
            mirror.claim(true);
            mirror.remote().upload(staged, mirror.offset());
        }
    }

    static Tensor bytesOf(Storage storage) {
        return TensorAccess.over(storage, 0, DataType.UINT8, storage.byteSize());
    }

    /** The constants that the step's kernel reads, by buffer. */
    Map<Integer, Weight> of(Blueprint.Step step, Binary binary) {
        Map<Integer, Weight> weights = new HashMap<>();
        for (int buffer : binary.plan().buffers()) {
            Integer constant = step.constants().get(buffer);
            if (buffer >= step.routine().slots().size()) {
                weights.put(
                        buffer,
                        packed(step, binary, buffer - step.routine().slots().size()));
            } else if (constant != null) {
                weights.put(buffer, plain(constant));
            }
        }
        return weights;
    }

    /** Runs the step of the constant at that position. */
    void compute(int position, Blueprint.Computed constant, Binary binary) {
        List<Object> key = new ArrayList<>(List.of(constant.step().routine()));
        for (int source : constant.step().constants().values()) {
            key.add(identity(source));
        }
        Blueprint.Step step = constant.step();
        computed.put(
                position,
                make(
                        key,
                        step.origins().getFirst(),
                        constant.byteSize(),
                        destination -> fill(step, binary, constant.outputSlot(), destination)));
    }

    private Weight packed(Blueprint.Step step, Binary binary, int position) {
        Plan.Packing packing = binary.plan().packings().get(position);
        List<Object> key = new ArrayList<>(List.of(packing.content()));
        for (int slot : packing.sources()) {
            key.add(identity(Objects.requireNonNull(step.constants().get(slot))));
        }
        return make(
                key,
                step.origins().getFirst(),
                packing.type().byteSize().constant(),
                destination -> fill(
                        step,
                        binary.packers().get(position),
                        step.routine().slots().size() + position,
                        destination));
    }

    /** Runs a kernel that makes one constant of others. Those from the file are only borrowed. */
    private void fill(Blueprint.Step step, Binary binary, int output, Storage destination) {
        @Nullable Tensor[] tensors = new Tensor[binary.plan().kernel().bufferCount()];
        List<Storage> borrowed = new ArrayList<>();
        List<Weight> sources = new ArrayList<>();
        try {
            for (int buffer : binary.plan().buffers()) {
                Integer constant = step.constants().get(buffer);
                if (buffer == output) {
                    tensors[buffer] = bytesOf(destination);
                } else if (constant != null && constants.get(constant) instanceof Blueprint.Stored stored) {
                    borrowed.add(temporaries.allocate(stored.byteSize()));
                    tensors[buffer] = bytesOf(borrowed.getLast());
                    load(stored, borrowed.getLast());
                } else {
                    sources.add(
                            constant != null
                                    ? plain(constant)
                                    : packed(
                                            step,
                                            binary,
                                            buffer - step.routine().slots().size()));
                    tensors[buffer] = sources.getLast().bytes;
                }
            }
            Sizing sizing = Sizing.of(binary.plan(), new long[0], threads);
            holdings.execute(binary, tensors, buffer -> buffer == output, sizing, temporaries);
        } finally {
            borrowed.forEach(Storage::release);
            Reference.reachabilityFence(sources);
        }
    }

    private Object identity(int constant) {
        return constants.get(constant) instanceof Blueprint.Stored stored ? stored.data() : plain(constant);
    }

    private Weight make(Object key, @Nullable Origin origin, long byteSize, Consumer<Storage> fill) {
        Object own = new Object();
        Object lock = Objects.requireNonNullElse(locks.putIfAbsent(key, own), own);
        synchronized (lock) {
            return findOrMake(key, origin, byteSize, fill);
        }
    }

    private Weight findOrMake(Object key, @Nullable Origin origin, long byteSize, Consumer<Storage> fill) {
        Weight weight = holdings.weights.get(key);
        if (weight == null) {
            Storage storage;
            try {
                storage = resident.allocate(byteSize);
            } catch (WeftException beyond) {
                throw origin == null
                        ? beyond
                        : new WeftException(origin.describe(String.valueOf(beyond.getMessage())), beyond);
            }
            try {
                fill.accept(storage);
            } catch (WeftException failure) {
                storage.release();
                throw failure;
            }
            weight = new Weight(storage);
            holdings.weights.put(key, weight, storage::release);
        }
        return weight;
    }
}
