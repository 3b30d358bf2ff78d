package dev.weft.onnx;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * What the user changes about a model as it is read.
 *
 * @param outputs the values to return; empty for those that the model declares
 * @param operators of two with one name, the later counts
 */
public record ImportOptions(List<String> outputs, List<Operator> operators) {
    public static final ImportOptions NONE = new ImportOptions(List.of(), List.of());

    /** A node type, and its definition in the Tensor Comprehensions language. The default domain is empty. */
    public record Operator(String domain, String type, String source) {
        /** As nodes spell it. */
        public String name() {
            return domain.isEmpty() ? type : domain + "." + type;
        }
    }

    public ImportOptions {
        outputs = List.copyOf(outputs);
        operators = List.copyOf(operators);
    }

    /** With one more operator, whose source is checked now. */
    public ImportOptions with(Operator operator) {
        CustomOperator.parse(operator);
        List<Operator> more = new ArrayList<>(operators);
        more.add(operator);
        return new ImportOptions(outputs, more);
    }

    Set<String> operatorNames() {
        Set<String> names = new HashSet<>();
        for (Operator operator : operators) {
            names.add(operator.name());
        }
        return names;
    }
}
