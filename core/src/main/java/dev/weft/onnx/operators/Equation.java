package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * The lowering of Einsum. Operands are contracted in pairs from the left, since one sum over all labels would make a
 * chain of matrix products cost the product of all its sizes.
 *
 * <p>An axis's label is its letter. The axes of an ellipsis count up to -1, so they line up from the right, as in a
 * broadcast, and sort before the letters.
 */
final class Equation {
    private static final String ELLIPSIS = "...";

    private record Term(Value value, List<Integer> labels) {}

    private final Call call;

    /** How many axes have each label, in the output and in the operands that are not yet taken in. */
    private final Map<Integer, Integer> uses = new TreeMap<>();

    private Equation(Call call) {
        this.call = call;
    }

    static Value evaluate(Call call) {
        String text = call.node().text("equation", "").replace(" ", "");
        int arrow = text.indexOf("->");
        Equation equation = new Equation(call);
        List<Term> terms = equation.operands(arrow < 0 ? text : text.substring(0, arrow));
        List<Integer> output = arrow < 0 ? equation.implicitOutput() : equation.output(text.substring(arrow + 2));
        equation.count(output, 1);
        return equation.contractAll(terms, output);
    }

    private List<Term> operands(String text) {
        String[] parts = text.split(",", -1);
        List<Value> inputs = call.inputs();
        if (parts.length != inputs.size()) {
            throw call.fail("the equation has " + parts.length + " terms for " + inputs.size() + " inputs");
        }
        List<Term> terms = new ArrayList<>();
        for (int position = 0; position < parts.length; position++) {
            Value value = call.require(inputs.get(position), Operator.MULTIPLY);
            call.requireSameType(inputs.getFirst(), value);
            String part = parts[position];
            List<Integer> labels = labels(part, value.rank() - (part.length() - ELLIPSIS.length()));
            if (labels.size() != value.rank()) {
                throw call.fail("the term \"" + part + "\" does not fit rank " + value.rank());
            }
            count(labels, 1);
            terms.add(new Term(value, labels));
        }
        return terms;
    }

    private List<Integer> labels(String term, int ellipsisRank) {
        List<Integer> labels = new ArrayList<>();
        int ellipsis = term.indexOf(ELLIPSIS);
        int position = 0;
        while (position < term.length()) {
            char letter = term.charAt(position);
            if (position == ellipsis) {
                for (int label = -ellipsisRank; label < 0; label++) {
                    labels.add(label);
                }
                position += ELLIPSIS.length();
            } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
                labels.add((int) letter);
                position++;
            } else {
                throw call.fail("the term \"" + term + "\" may hold only letters and one ellipsis");
            }
        }
        return labels;
    }

    private List<Integer> implicitOutput() {
        List<Integer> output = new ArrayList<>();
        for (Map.Entry<Integer, Integer> use : uses.entrySet()) {
            if (use.getKey() < 0 || use.getValue() == 1) {
                output.add(use.getKey());
            }
        }
        return output;
    }

    private List<Integer> output(String term) {
        int ellipsisRank = 0;
        while (uses.containsKey(-ellipsisRank - 1)) {
            ellipsisRank++;
        }
        List<Integer> output = labels(term, ellipsisRank);
        for (int axis = 0; axis < output.size(); axis++) {
            if (!uses.containsKey(output.get(axis)) || output.indexOf(output.get(axis)) != axis) {
                throw call.fail("the output \"" + term + "\" must have distinct letters that the inputs have");
            }
        }
        return output;
    }

    private void count(List<Integer> labels, int change) {
        for (int label : labels) {
            uses.put(label, uses.getOrDefault(label, 0) + change);
        }
    }

    private Value contractAll(List<Term> terms, List<Integer> output) {
        if (terms.size() == 1) {
            return contract(terms, output).value();
        }
        Term product = sumOwnLabels(terms.getFirst());
        for (int next = 1; next < terms.size(); next++) {
            List<Term> pair = List.of(product, sumOwnLabels(terms.get(next)));
            product = contract(pair, next == terms.size() - 1 ? output : neededElsewhere(pair));
        }
        return product.value();
    }

    /** What no other term has is summed before the product, where that is cheaper. */
    private Term sumOwnLabels(Term term) {
        List<Integer> kept = neededElsewhere(List.of(term));
        return kept.equals(term.labels()) ? term : contract(List.of(term), kept);
    }

    private List<Integer> neededElsewhere(List<Term> terms) {
        Map<Integer, Integer> here = new LinkedHashMap<>();
        for (Term term : terms) {
            for (int label : term.labels()) {
                here.put(label, here.getOrDefault(label, 0) + 1);
            }
        }
        List<Integer> needed = new ArrayList<>();
        for (Map.Entry<Integer, Integer> use : here.entrySet()) {
            if (uses.getOrDefault(use.getKey(), 0) > use.getValue()) {
                needed.add(use.getKey());
            }
        }
        return needed;
    }

    /** Replaces the terms by their product, summed over all labels but these. */
    private Term contract(List<Term> terms, List<Integer> kept) {
        List<Integer> order = new ArrayList<>(kept);
        Map<Integer, Formula> extents = new HashMap<>();
        for (Term term : terms) {
            for (int axis = 0; axis < term.labels().size(); axis++) {
                int label = term.labels().get(axis);
                Formula extent = term.value().extent(axis);
                call.equate(term.value().extent(term.labels().indexOf(label)), extent, "take a diagonal");
                Formula known = extents.getOrDefault(label, Formula.ONE);
                extents.put(
                        label, call.broadcast(List.of(known), List.of(extent)).getFirst());
                if (!order.contains(label)) {
                    order.add(label);
                }
            }
            count(term.labels(), -1);
        }
        count(kept, 1);
        List<Formula> domain = new ArrayList<>();
        for (int label : order) {
            domain.add(Objects.requireNonNull(extents.get(label)));
        }
        Step step = call.step(List.copyOf(domain.subList(0, kept.size())));
        Expr body = read(step, terms.getFirst(), order);
        for (Term term : terms.subList(1, terms.size())) {
            body = body.times(read(step, term, order));
        }
        return new Term(step.reduce(Reducer.SUM, List.copyOf(domain.subList(kept.size(), domain.size())), body), kept);
    }

    private static Expr read(Step step, Term term, List<Integer> order) {
        List<Formula> subscripts = new ArrayList<>();
        for (int axis = 0; axis < term.labels().size(); axis++) {
            int index = order.indexOf(term.labels().get(axis));
            subscripts.add(term.value().extent(axis).is(1) ? Formula.ZERO : Formula.index(index));
        }
        return step.read(term.value(), subscripts);
    }
}
