package dev.weft.vm;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import java.util.Arrays;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Short ways to write bytecode in tests. */
final class Programs {
    private Programs() {}

    /** An executable whose function "main" has that body. */
    static Executable program(int inputCount, Consumer<ExecutableBuilder> body) {
        ExecutableBuilder b = new ExecutableBuilder();
        b.beginFunction("main", inputCount);
        body.accept(b);
        b.endFunction();
        return b.get();
    }

    /** Calls a builtin. Whatever is not an {@link Argument} becomes a constant. */
    static Argument builtin(ExecutableBuilder b, String name, Object... arguments) {
        return b.call(
                "vm.builtin." + name,
                Arrays.stream(arguments)
                        .map(value -> value instanceof Argument argument ? argument : b.convertConstant(value))
                        .toList());
    }

    static void refused(ThrowingCallable action, String message) {
        assertThatThrownBy(action).isInstanceOf(WeftException.class).hasMessageContaining(message);
    }
}
