package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.List;

/**
 * Moves between the layouts of attention. "Heads" are {@code [batch, head, position, element]}; a "sequence" is
 * {@code [batch, position, head * element]}. These maps only move data, so their readers absorb them.
 */
final class Heads {
    private Heads() {}

    /** A positive count from an attribute. */
    static Formula count(Call call, String attribute) {
        long count = call.node().integer(attribute, 0);
        if (count < 1) {
            throw call.fail(attribute + " must be positive, not " + count);
        }
        return Formula.of(count);
    }

    /** A float input of this rank. */
    static Value argument(Call call, String name, int rank) {
        Value value = ranked(call, name, rank);
        return call.require(value, value.element().isFloat());
    }

    static Value ranked(Call call, String name, int rank) {
        Value value = call.get(name);
        if (value.rank() != rank) {
            throw call.fail(name + " must have rank " + rank + ", not " + value.rank());
        }
        return value;
    }

    /** Each head's share of a width. */
    static Formula share(Call call, Formula width, Formula heads) {
        Formula size = width.dividedBy(heads);
        call.equate(width, size.times(heads), "share " + width + " among " + heads + " heads");
        return size;
    }

    static Value split(Call call, Value sequence, Formula heads) {
        return split(call, sequence, Formula.ZERO, heads, share(call, sequence.extent(2), heads));
    }

    /** The heads that start at this place in a sequence that packs several kinds. */
    static Value split(Call call, Value sequence, Formula start, Formula heads, Formula size) {
        Step step = call.step(List.of(sequence.extent(0), heads, sequence.extent(1), size));
        Formula element = start.plus(Formula.index(1).times(size)).plus(Formula.index(3));
        return step.map(step.read(sequence, List.of(Formula.index(0), Formula.index(2), element)));
    }

    static Value merge(Call call, Value heads) throws Underdetermined {
        Value moved = Expansion.of(call, "Transpose")
                .with("perm", List.of(0, 2, 1, 3))
                .on(heads);
        return call.reshape(
                moved, List.of(heads.extent(0), heads.extent(2), heads.extent(1).times(heads.extent(3))));
    }

    /** The heads after those of the named input, if the node has it. */
    static Value afterPast(Call call, String past, Value heads) throws Underdetermined {
        return call.has(past) ? append(call, argument(call, past, 4), heads) : heads;
    }

    static Value append(Call call, Value past, Value heads) throws Underdetermined {
        return Expansion.of(call, "Concat").with("axis", 2).on(past, heads);
    }

    /** A sequence of the named table's rows. Unlike in Gather, a negative index is an error. */
    static Value rows(Call call, String name, Value indices) {
        Value table = ranked(call, name, 2);
        Step step = call.step(List.of(indices.extent(0), indices.extent(1), table.extent(1)));
        Expr row = step.read(call.require(indices, indices.element().isInteger()), Formula.indices(2));
        return step.map(step.gather(table, List.of(row, Expr.of(Formula.index(2)))));
    }

    static void requireBothOrNeither(Call call, String first, String second) {
        if (call.has(first) != call.has(second)) {
            throw call.fail(first + " and " + second + " must be given together");
        }
    }
}
