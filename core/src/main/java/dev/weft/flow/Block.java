package dev.weft.flow;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Statements in order, and the values that they yield.
 *
 * @param captures what it reads or yields but does not define
 */
record Block(List<Statement> statements, List<String> results, Set<String> captures) {
    /** Drops the statements that no result needs. */
    static Block of(List<Statement> statements, List<String> results) {
        Set<String> live = new LinkedHashSet<>(results);
        List<Statement> kept = new ArrayList<>();
        for (Statement statement : statements.reversed()) {
            boolean needed = false;
            for (String output : statement.outputs()) {
                needed |= live.remove(output);
            }
            if (needed) {
                kept.add(statement);
                live.addAll(statement.reads());
            }
        }
        return new Block(List.copyOf(kept.reversed()), List.copyOf(results), Collections.unmodifiableSet(live));
    }
}
