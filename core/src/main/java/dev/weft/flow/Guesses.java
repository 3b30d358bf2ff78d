package dev.weft.flow;

import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Scalars;
import dev.weft.onnx.host.Guess;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Makes guesses true of the tensors of one call, by giving each size that differs a symbol of its own. */
final class Guesses {
    /** As many as the importer follows. */
    static final int MOST_SYMBOLIC = 64;

    /** What is larger stands for "to the end", and must be seen as a number. */
    private static final long LARGEST_SYMBOLIC = Integer.MAX_VALUE - 1;

    /** A formula that is named by its text would double in length at each border. */
    private static final int LONGEST_NAME = 48;

    /** The value of each symbol in the guesses that were fitted. */
    final Map<Atom, Long> sizes = new HashMap<>();

    /** With each size a number or a bare symbol, as the inputs of a graph have them. Equal formulas share a symbol. */
    static Guess plain(String name, Guess guess) {
        return new Guess(guess.type(), plain(name + "_", guess.shape()), plain(name + ".", guess.elements()));
    }

    private static @Nullable List<Formula> plain(String prefix, @Nullable List<Formula> formulas) {
        if (formulas == null) {
            return null;
        }
        List<Formula> plain = new ArrayList<>();
        for (Formula formula : formulas) {
            if (formula.equals(Guess.ANY)) {
                plain.add(Formula.symbol(prefix + plain.size()));
            } else if (formula.isConstant() || formula.asAtom() instanceof Atom.Symbol) {
                plain.add(formula);
            } else {
                String text = "(" + formula + ")";
                plain.add(Formula.symbol(text.length() <= LONGEST_NAME ? text : prefix + plain.size()));
            }
        }
        return plain;
    }

    /** Whether the elements of a tensor like that can be symbols. */
    static boolean canBeSymbolic(@Nullable DataType type, long count) {
        return (type == DataType.INT64 || type == DataType.INT32) && count >= 0 && count <= MOST_SYMBOLIC;
    }

    /** The number of elements if every extent is a small number, else -1. */
    static long count(Guess guess) {
        List<Formula> shape = guess.shape();
        long count = shape == null ? -1 : 1;
        for (int axis = 0; shape != null && axis < shape.size() && count >= 0; axis++) {
            Formula extent = shape.get(axis);
            count = extent.isConstant() && extent.constant() <= MOST_SYMBOLIC ? count * extent.constant() : -1;
            count = count > MOST_SYMBOLIC ? -1 : count;
        }
        return count;
    }

    /** With a symbol for each element. */
    static Guess withSymbols(String name, Guess guess) {
        return plain(name, new Guess(guess.type(), guess.shape(), Collections.nCopies((int) count(guess), Guess.ANY)));
    }

    /** A plain guess that the tensor meets, without elements and with numbers on the fixed axes. */
    Guess fitShape(String name, Guess guess, Tensor tensor, BitSet fixedAxes) {
        List<Formula> expected = guess.shape();
        List<Formula> shape = new ArrayList<>(tensor.rank());
        for (int axis = 0; axis < tensor.rank(); axis++) {
            Formula extent = expected != null && expected.size() == tensor.rank() ? expected.get(axis) : null;
            shape.add(
                    fixedAxes.get(axis)
                            ? Formula.of(tensor.size(axis))
                            : fit(extent, tensor.size(axis), name, "_", axis));
        }
        return new Guess(tensor.type(), shape, null);
    }

    /** With every element, as a number or, if allowed and possible, by a symbol. */
    Guess fitElements(String name, Guess guess, Tensor tensor, boolean symbolic) {
        List<Formula> expected = guess.elements();
        List<Formula> elements = new ArrayList<>();
        int count = (int) tensor.elementCount();
        boolean bySymbols = symbolic && canBeSymbolic(tensor.type(), count);
        for (int position = 0; position < count; position++) {
            long value = Scalars.load(tensor.data(), tensor.type(), position);
            Formula element = expected != null && expected.size() == count ? expected.get(position) : null;
            // To many operators -1 is a word rather than a number.
            if (!bySymbols || value == -1 || value > LARGEST_SYMBOLIC || value < -LARGEST_SYMBOLIC) {
                elements.add(Formula.of(value));
            } else if (value >= 0) {
                elements.add(fit(element, value, name, ".", position));
            } else if (element != null && element.is(value)) {
                elements.add(element);
            } else {
                elements.add(Formula.of(-2).minus(fit(null, -2 - value, name, ".-", position)));
            }
        }
        return new Guess(tensor.type(), Formula.listOf(tensor.shape()), elements);
    }

    private Formula fit(@Nullable Formula expected, long size, String name, String separator, int position) {
        if (expected != null && (expected.isConstant() ? expected.is(size) : bind(expected, size))) {
            return expected;
        }
        String text = name + separator + position;
        while (!bind(Formula.symbol(text), size)) {
            text += "'";
        }
        return Formula.symbol(text);
    }

    private boolean bind(Formula symbol, long size) {
        Long earlier = sizes.putIfAbsent(Objects.requireNonNull(symbol.asAtom()), size);
        return earlier == null || earlier == size;
    }
}
