package dev.weft.target.x86;

import dev.weft.kernel.Value;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Register;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A stretch of steps during which a value stays in one place. */
final class Interval {
    final Value value;
    final int start;
    int end;

    /** The uses, each counted by how deep in loops it is. */
    double weight;

    /** What the first step reads. Taking over the register of one that dies there saves a move. */
    List<Value> sources = List.of();

    /** For an innermost loop's copy of an outer value, that value's own interval. A constant has none. */
    @Nullable
    Interval original;

    @Nullable
    Register register;

    Operand.@Nullable Memory slot;

    Interval(Value value, int start) {
        this.value = value;
        this.start = start;
        this.end = start;
    }

    /** What its register earns per step. */
    double density() {
        return weight / (end - start + 1);
    }
}
