package dev.weft.runtime;

import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Bounds;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.memory.Storage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Places all intermediate tensors in one workspace, with sizes and offsets that are formulas. Tensors whose lifetimes do
 * not overlap share a region. The region freed last is preferred, since it is still in cache.
 */
final class MemoryPlan {
    /** Only the most recently freed regions are tried, which keeps planning linear. */
    private static final int CANDIDATES = 16;

    private static final int GROWS = 1;
    private static final int ROOMY = 2;
    private static final int EXACT = 3;

    /** Layers repeat their sizes, and a comparison is a search. */
    private final Map<List<Formula>, Integer> fits = new HashMap<>();

    private final List<Formula> regionBytes = new ArrayList<>();
    private final List<Integer> free = new ArrayList<>();
    private final Map<Node, Integer> regionOf = new HashMap<>();
    private final List<Formula> offsets = new ArrayList<>(List.of(Formula.ZERO));

    /**
     * @param groups in the order in which they run
     * @param results tensors that live outside the workspace
     */
    MemoryPlan(List<Group> groups, Set<Node> results) {
        Map<Node, Integer> lastUse = new HashMap<>();
        for (int step = 0; step < groups.size(); step++) {
            for (Node node : groups.get(step).nodes()) {
                lastUse.put(node.base(), step);
            }
        }
        for (int step = 0; step < groups.size(); step++) {
            Group group = groups.get(step);
            for (int slot = 0; slot < group.nodes().size(); slot++) {
                Node node = group.nodes().get(slot);
                if (group.routine().slots().get(slot).role() == Routine.Role.OUTPUT && !results.contains(node)) {
                    regionOf.put(
                            node,
                            claim(node.type()
                                    .byteSize()
                                    .dividedUp(Storage.ALIGNMENT)
                                    .times(Storage.ALIGNMENT)));
                }
            }
            for (Node node : group.nodes()) {
                Integer region = regionOf.get(node.base());
                if (region != null && lastUse.remove(node.base(), step)) {
                    free.add(region);
                }
            }
        }
        for (Formula bytes : regionBytes) {
            offsets.add(offsets.getLast().plus(bytes));
        }
    }

    Formula totalBytes() {
        return offsets.getLast();
    }

    Formula offsetBytes(Node node) {
        return offsets.get(Objects.requireNonNull(regionOf.get(node)));
    }

    /** A free region of just that size, else a larger one, else a smaller one that grows, else a new one. */
    private int claim(Formula bytes) {
        int best = -1;
        int bestFit = 0;
        for (int position = free.size() - 1; position >= Math.max(0, free.size() - CANDIDATES); position--) {
            int fit = fit(regionBytes.get(free.get(position)), bytes);
            if (fit > bestFit) {
                best = position;
                bestFit = fit;
            }
        }
        if (best < 0) {
            regionBytes.add(bytes);
            return regionBytes.size() - 1;
        }
        int region = free.remove(/* index */ best);
        if (bestFit == GROWS) {
            regionBytes.set(region, bytes);
        }
        return region;
    }

    private int fit(Formula room, Formula bytes) {
        List<Formula> pair = List.of(room, bytes);
        Integer fit = fits.get(pair);
        if (fit == null) {
            fit = room.equals(bytes)
                    ? EXACT
                    : Bounds.isAtMost(bytes, room) ? ROOMY : Bounds.isAtMost(room, bytes) ? GROWS : 0;
            fits.put(pair, fit);
        }
        return fit;
    }
}
