package dev.weft.target.jvm;

import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import java.util.List;

/** What a generated method holds: statements, with some parts replaced by calls of other methods. */
sealed interface Step {
    /** Any statement that has no body. */
    record Plain(Statement statement) implements Step {}

    /** The steps stand for the loop's own body. */
    record Repeat(Statement.Loop loop, List<Step> body) implements Step {}

    record Branch(Value condition, List<Step> body) implements Step {}

    /** For the rest of the method, makes a new buffer of so many bytes of another. */
    record Slice(int buffer, int source, Value startBytes, Value lengthBytes) implements Step {}

    /** Calls the method with this position. */
    record Invoke(int method) implements Step {}
}
