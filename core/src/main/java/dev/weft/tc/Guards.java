package dev.weft.tc;

import dev.weft.graph.Operator;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Under which conditions of {@code ? :}, {@code &&} and {@code ||} each part of a term is evaluated. A part with
 * several uses has the guards that all of them share, which keeps this polynomial where following each path is not.
 */
final class Guards {
    record Guard(Term condition, boolean value) {}

    private final Map<Term, List<Guard>> shared = new HashMap<>();
    private final Set<Term> unconditional = new HashSet<>();

    Guards(Term root) {
        unconditional.add(root);
        // All uses of a part come before it in this order.
        for (Term part : root.parts().reversed()) {
            for (int position = 0; position < part.arguments().size(); position++) {
                Term argument = part.argument(position);
                List<Guard> guards = new ArrayList<>(of(part));
                if (position > 0 && part.is(Operator.SELECT)) {
                    guards.add(new Guard(part.argument(0), position == 1));
                } else if (isUnconditional(part)) {
                    unconditional.add(argument);
                }
                if (shared.containsKey(argument)) {
                    guards.retainAll(of(argument));
                }
                shared.put(argument, guards);
            }
        }
    }

    /** What holds wherever the part is evaluated. */
    List<Guard> of(Term part) {
        return shared.getOrDefault(part, List.of());
    }

    /** Whether some use of the part has no guard. */
    boolean isUnconditional(Term part) {
        return unconditional.contains(part);
    }
}
