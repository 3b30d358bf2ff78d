package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.TensorType;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.schedule.Plan;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Makes the constants of one program resident, in the layouts that its kernels read. A weight that is only needed packed
 * passes through a temporary, so just the packed copy stays. What another program of the engine has made is shared.
 */
final class Weights {
    /** Its memory is freed when this object is unreachable, or the engine closes. */
    static final class Weight {
        final MemorySegment data;

        private Weight(MemorySegment data) {
            this.data = data;
        }
    }

    private final SharedResources<Weight> shared;
    private final Pool resident;
    private final Pool temporaries;
    private final int threads;

    /** The results of constant groups. */
    private final Map<Node, Weight> computed = new HashMap<>();

    Weights(SharedResources<Weight> shared, Pool resident, Pool temporaries, int threads) {
        this.shared = shared;
        this.resident = resident;
        this.temporaries = temporaries;
        this.threads = threads;
    }

    /** A constant in its plain layout. */
    Weight plain(Node node) {
        if (node.base().op() instanceof Op.Constant constant) {
            return make(constant.data(), node.type(), constant.data()::copyTo);
        }
        return Objects.requireNonNull(computed.get(node.base()));
    }

    Tensor copyOf(Node node) {
        Weight weight = plain(node);
        Tensor copy = Tensor.zeros(node.type().element(), node.type().staticShape());
        copy.data().copyFrom(weight.data);
        return copy;
    }

    boolean isConstant(Node node) {
        return node.base().op() instanceof Op.Constant || computed.containsKey(node.base());
    }

    /** The constants that the group's kernel reads, by buffer. */
    Map<Integer, Weight> of(Group group, Binary binary) {
        Map<Integer, Weight> weights = new HashMap<>();
        int slotCount = group.nodes().size();
        for (int buffer : binary.plan().buffers()) {
            if (buffer == slotCount) {
                weights.put(buffer, packed(group, binary));
            } else if (group.routine().isConstant(buffer)) {
                weights.put(buffer, plain(group.nodes().get(buffer)));
            }
        }
        return weights;
    }

    /** Runs a constant group, which has one output. */
    void compute(Group group, Binary binary) {
        int output = group.routine().stages().getFirst().target();
        List<Object> key = new ArrayList<>(List.of(group.routine()));
        for (int slot = 0; slot < group.nodes().size(); slot++) {
            if (group.routine().slots().get(slot).role() == Routine.Role.CONSTANT) {
                key.add(identity(group.nodes().get(slot)));
            }
        }
        Node node = group.nodes().get(output);
        computed.put(node, make(key, node.type(), destination -> {
            Map<Integer, Weight> sources = of(group, binary);
            MemorySegment[] buffers = binary.emptyBuffers();
            sources.forEach((buffer, weight) -> buffers[buffer] = weight.data);
            buffers[output] = destination;
            try {
                run(binary, buffers);
            } finally {
                Reference.reachabilityFence(sources);
            }
        }));
    }

    private Weight packed(Group group, Binary binary) {
        Plan.Packing packing = Objects.requireNonNull(binary.plan().packing());
        List<Object> key = new ArrayList<>(List.of(packing.content()));
        for (int slot : packing.sources()) {
            key.add(identity(group.nodes().get(slot)));
        }
        return make(
                key, packing.type(), destination -> pack(group, Objects.requireNonNull(binary.packer()), destination));
    }

    private void pack(Group group, Binary packer, MemorySegment destination) {
        MemorySegment[] buffers = packer.emptyBuffers();
        List<Storage> borrowed = new ArrayList<>();
        try {
            for (int buffer : packer.plan().buffers()) {
                Node node = buffer < group.nodes().size()
                        ? group.nodes().get(buffer).base()
                        : null;
                if (node != null && node.op() instanceof Op.Constant constant) {
                    borrowed.add(temporaries.allocate(node.type().byteSize().constant()));
                    buffers[buffer] = borrowed.getLast().segment();
                    constant.data().copyTo(buffers[buffer]);
                } else {
                    buffers[buffer] = node == null ? destination : plain(node).data;
                }
            }
            run(packer, buffers);
        } finally {
            borrowed.forEach(Storage::release);
        }
    }

    private void run(Binary binary, MemorySegment[] buffers) {
        binary.run(buffers, Sizing.of(binary.plan(), new long[0], threads), temporaries);
    }

    private Object identity(Node node) {
        return node.base().op() instanceof Op.Constant constant ? constant.data() : plain(node);
    }

    private Weight make(Object key, TensorType type, Consumer<MemorySegment> fill) {
        Weight weight = shared.get(key);
        if (weight == null) {
            Storage storage = resident.allocate(type.byteSize().constant());
            try {
                fill.accept(storage.segment());
            } catch (WeftException failure) {
                storage.release();
                throw failure;
            }
            weight = new Weight(storage.segment());
            shared.put(key, weight, storage::release);
        }
        return weight;
    }
}
