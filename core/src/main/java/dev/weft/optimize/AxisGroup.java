package dev.weft.optimize;

import dev.weft.graph.Formula;
import java.util.ArrayList;
import java.util.List;

/** Neighbouring axes of a reshape's source, and the axes that it makes of them. Axes of extent 1 are in no group. */
record AxisGroup(List<Integer> from, List<Integer> to) {
    /** The finest groups that the formulas show. */
    static List<AxisGroup> of(List<Formula> source, List<Formula> target) {
        List<Integer> from = looped(source);
        List<Integer> to = looped(target);
        List<Formula> covered = new ArrayList<>(List.of(Formula.ONE));
        for (int axis : to) {
            covered.add(covered.getLast().times(target.get(axis)));
        }
        List<AxisGroup> groups = new ArrayList<>();
        Formula product = Formula.ONE;
        int fromStart = 0;
        int toStart = 0;
        for (int fromEnd = 1; fromEnd < from.size(); fromEnd++) {
            product = product.times(source.get(from.get(fromEnd - 1)));
            int toEnd = covered.indexOf(product);
            if (toEnd > toStart && toEnd < to.size() && !product.is(0)) {
                groups.add(new AxisGroup(from.subList(fromStart, fromEnd), to.subList(toStart, toEnd)));
                fromStart = fromEnd;
                toStart = toEnd;
            }
        }
        groups.add(new AxisGroup(from.subList(fromStart, from.size()), to.subList(toStart, to.size())));
        return groups;
    }

    /** The axes whose extent is not 1. */
    static List<Integer> looped(List<Formula> shape) {
        List<Integer> axes = new ArrayList<>();
        for (int axis = 0; axis < shape.size(); axis++) {
            if (!shape.get(axis).is(1)) {
                axes.add(axis);
            }
        }
        return axes;
    }
}
