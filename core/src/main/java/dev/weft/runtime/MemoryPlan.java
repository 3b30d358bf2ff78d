package dev.weft.runtime;

import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Bounds;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.memory.Storage;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedSet;
import java.util.Set;

/**
 * Places all intermediate tensors in one workspace, with sizes and offsets that are formulas. Tensors whose lifetimes do
 * not overlap share a region. The region freed last is preferred, since it is still in cache.
 */
final class MemoryPlan {
    /** Only the most recently freed regions are tried, which keeps planning linear. */
    private static final int CANDIDATES = 16;

    /** What every symbol is taken to be in choosing regions. A wrong guess costs room, but each region still fits all. */
    private static final long TYPICAL_SIZE = 256;

    /** Such a tensor, as the gradient of a table of embeddings is, may take the place of several others. */
    private static final long HUGE_BYTES = 16 << 20;

    /** For each region, the sizes that it must hold. The first is typically the largest. */
    private final List<SequencedSet<Formula>> regions = new ArrayList<>();

    private final Map<Formula, Long> typical = new HashMap<>();
    private final List<Integer> free = new ArrayList<>();
    private final Map<Node, List<Integer>> regionsOf = new HashMap<>();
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
                    Formula bytes =
                            node.type().byteSize().dividedUp(Storage.ALIGNMENT).times(Storage.ALIGNMENT);
                    List<Integer> run = claimRun(bytes);
                    regionsOf.put(node, run.isEmpty() ? List.of(claim(bytes)) : run);
                }
            }
            for (Node node : group.nodes()) {
                List<Integer> held = regionsOf.get(node.base());
                if (held != null && lastUse.remove(node.base(), step)) {
                    free.addAll(held);
                }
            }
        }
        for (SequencedSet<Formula> sizes : regions) {
            offsets.add(offsets.getLast().plus(largest(sizes)));
        }
    }

    Formula totalBytes() {
        return offsets.getLast();
    }

    Formula offsetBytes(Node node) {
        return offsets.get(Objects.requireNonNull(regionsOf.get(node)).getFirst());
    }

    /** The fewest free neighbours that together hold a huge tensor of fixed size, if there are such. None of them grows. */
    private List<Integer> claimRun(Formula bytes) {
        if (!bytes.isConstant() || bytes.constant() < HUGE_BYTES) {
            return List.of();
        }
        List<Integer> best = List.of();
        List<Integer> run = new ArrayList<>();
        long room = 0;
        for (int region : free.stream().sorted().toList()) {
            if (!run.isEmpty() && run.getLast() != region - 1) {
                run.clear();
                room = 0;
            }
            run.add(region);
            room += fixedBytes(region);
            while (room - fixedBytes(run.getFirst()) >= bytes.constant()) {
                room -= fixedBytes(run.removeFirst());
            }
            best = room >= bytes.constant() && (best.isEmpty() || run.size() < best.size()) ? List.copyOf(run) : best;
        }
        free.removeAll(best);
        return best;
    }

    /** What the region holds whatever the symbols are. */
    private long fixedBytes(int region) {
        Formula largest = regions.get(region).getFirst();
        return largest.isConstant() ? largest.constant() : 0;
    }

    /** The tightest free region that is large enough, else the largest one, which grows, else a new one. */
    private int claim(Formula bytes) {
        long wanted = typical(bytes);
        int best = -1;
        long bestRoom = -1;
        for (int position = free.size() - 1; position >= Math.max(0, free.size() - CANDIDATES); position--) {
            long room = typical(regions.get(free.get(position)).getFirst());
            if (bestRoom < wanted ? room > bestRoom : room >= wanted && room < bestRoom) {
                best = position;
                bestRoom = room;
            }
        }
        if (best < 0) {
            regions.add(new LinkedHashSet<>(List.of(bytes)));
            return regions.size() - 1;
        }
        int region = free.remove(/* index */ best);
        if (wanted > bestRoom) {
            regions.get(region).addFirst(bytes);
        } else {
            regions.get(region).add(bytes);
        }
        return region;
    }

    private long typical(Formula bytes) {
        Long size = typical.get(bytes);
        if (size == null) {
            try {
                size = Math.max(0, bytes.evaluate(_ -> TYPICAL_SIZE));
            } catch (ArithmeticException overflow) {
                size = Long.MAX_VALUE;
            }
            typical.put(bytes, size);
        }
        return size;
    }

    /** A balanced tree of maxima, without the sizes that are proved to be at most the first. */
    private static Formula largest(SequencedSet<Formula> sizes) {
        ArrayDeque<Formula> left = new ArrayDeque<>();
        for (Formula size : sizes) {
            if (left.isEmpty() || !Bounds.isAtMost(size, sizes.getFirst())) {
                left.add(size);
            }
        }
        while (left.size() > 1) {
            left.add(Formula.of(new Atom.Binary(Atom.Kind.MAXIMUM, left.remove(), left.remove())));
        }
        return left.remove();
    }
}
