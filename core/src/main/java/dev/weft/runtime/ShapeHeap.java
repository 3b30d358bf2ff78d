package dev.weft.runtime;

import dev.weft.graph.Assumption;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.vm.PackedFunction;
import java.util.ArrayList;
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

    ShapeHeap(Graph graph) {
        this.assumptions = graph.assumptions();
        this.symbols = graph.symbols();
        for (Atom symbol : symbols) {
            slot(Formula.of(symbol));
        }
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
        if (!(arguments[0] instanceof long[] heap)) {
            throw new IllegalStateException("not a shape heap: " + arguments[0]);
        }
        ToLongFunction<Atom> binding = symbol -> heap[symbols.indexOf(symbol)];
        for (Assumption assumption : assumptions) {
            assumption.check(binding);
        }
        for (int slot = symbols.size(); slot < formulas.size(); slot++) {
            heap[slot] = formulas.get(slot).evaluate(binding);
        }
        return null;
    }
}
