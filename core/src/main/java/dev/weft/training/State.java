package dev.weft.training;

import dev.weft.WeftException;
import dev.weft.graph.TensorType;
import dev.weft.memory.Slabs;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The tensors that last from step to step. No kernel updates one in place: a new value goes to the memory of an old one
 * that is no longer needed, or else to a spare. So a tensor found here is good only until the next step.
 */
public final class State {
    /** Holds the current value of one variable. */
    public final class Cell {
        final TensorType type;
        Tensor tensor;

        private Cell(TensorType type) {
            this.type = type;
            this.tensor = takeSpare(type);
            tensor.data().fill((byte) 0);
        }

        public Tensor tensor() {
            if (lost) {
                throw new WeftException("the weights were lost when a step failed in the middle of its update");
            }
            return tensor;
        }
    }

    private final Slabs memory;
    private final Map<String, Cell> cells = new LinkedHashMap<>();
    private final Map<TensorType, Deque<Tensor>> spares = new HashMap<>();
    private boolean lost;

    public State(Slabs memory) {
        this.memory = memory;
    }

    /** Starts as zeros. */
    public Cell add(String name, TensorType type) {
        return cells.computeIfAbsent(name, _ -> new Cell(type));
    }

    public @Nullable Cell find(String name) {
        return cells.get(name);
    }

    public boolean isLost() {
        return lost;
    }

    /** Frees the spares, and every variable but these. */
    public void keepOnly(Set<String> kept) {
        spares.values()
                .forEach(tensors ->
                        tensors.forEach(spare -> TensorAccess.storageOf(spare).release()));
        spares.clear();
        cells.forEach((name, cell) -> {
            if (!kept.contains(name)) {
                TensorAccess.storageOf(cell.tensor).release();
            }
        });
        cells.keySet().retainAll(kept);
    }

    void lose() {
        lost = true;
    }

    Tensor takeSpare(TensorType type) {
        Deque<Tensor> idle = spares.get(type);
        return idle == null || idle.isEmpty()
                ? TensorAccess.over(memory.allocate(type.byteSize().constant()), 0, type.element(), type.staticShape())
                : idle.pop();
    }

    void giveSpare(TensorType type, Tensor tensor) {
        spares.computeIfAbsent(type, _ -> new ArrayDeque<>()).push(tensor);
    }
}
