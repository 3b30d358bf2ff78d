package dev.weft.runtime;

import dev.weft.blueprint.Boundary;
import dev.weft.graph.Assumption;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.vm.PackedFunction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The layout of a program's shape heap: the graph's symbols, then each formula that the bytecode needs. As a host function
 * it takes a heap whose symbols are filled in, checks the graph's assumptions and works out the rest.
 */
final class ShapeHeap implements PackedFunction {
    private final List<Assumption> assumptions;
    private final List<Atom.Symbol> symbols;
    private final List<Formula> formulas = new ArrayList<>();
    private final Map<Formula, Integer> slots = new HashMap<>();

    /** Successive runs mostly have the same sizes. */
    private volatile long @Nullable [] last;

    /** Starts with the symbols, and then those of the formulas that follow them. */
    ShapeHeap(Boundary boundary, List<Formula> known) {
        this.assumptions = boundary.assumptions();
        this.symbols = boundary.symbols();
        for (Atom symbol : symbols) {
            slot(Formula.of(symbol));
        }
        formulas.addAll(known.subList(Math.min(known.size(), symbols.size()), known.size()));
    }

    List<Formula> formulas() {
        return formulas;
    }

    int size() {
        return formulas.size();
    }

    int slot(Formula formula) {
        Integer slot = slots.putIfAbsent(formula, formulas.size());
        if (slot == null) {
            formulas.add(formula);
        }
        return slot == null ? formulas.size() - 1 : slot;
    }

    @Override
    public @Nullable Object call(@Nullable Object[] arguments) {
        HostArguments.requireCount(BytecodeGenerator.DERIVE_SIZES, arguments, 1);
        if (!(arguments[0] instanceof long[] heap) || heap.length != formulas.size()) {
            throw HostArguments.fault(
                    BytecodeGenerator.DERIVE_SIZES, 0, "must be a shape heap of " + size() + " slots");
        }
        long[] known = last;
        if (known != null && Arrays.equals(heap, 0, symbols.size(), known, 0, symbols.size())) {
            System.arraycopy(known, 0, heap, 0, heap.length);
            return null;
        }
        ToLongFunction<Atom> binding = symbol -> heap[symbols.indexOf(symbol)];
        for (Assumption assumption : assumptions) {
            assumption.check(binding);
        }
        for (int slot = symbols.size(); slot < formulas.size(); slot++) {
            heap[slot] = formulas.get(slot).evaluate(binding);
        }
        last = heap.clone();
        return null;
    }
}
