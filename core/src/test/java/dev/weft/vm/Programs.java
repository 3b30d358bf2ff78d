package dev.weft.vm;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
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

    /** Calls a module's function by name. */
    static Object call(VmModule module, String name, Object... arguments) {
        return module.getFunction(name).call(arguments);
    }

    /** Calls a builtin from Java. */
    static Object direct(String name, Object... arguments) {
        return Registry.get("vm.builtin." + name).call(arguments);
    }

    /** main(x, y) gives twice(x) + y, where twice(x) calls the imported "add" too. */
    static Executable twicePlus(PackedFunction add) {
        ExecutableBuilder b = new ExecutableBuilder();
        b.declareFunction("twice", FunctionInfo.Kind.VM_FUNCTION);
        b.beginFunction("main", 2, List.of("x", "y"));
        b.emitRet(b.call("add", b.call("twice", b.r(0)), b.r(1)));
        b.endFunction();
        b.beginFunction("twice", 1);
        b.emitRet(b.call("add", b.r(0), b.r(0)));
        b.endFunction();
        Executable executable = b.get();
        executable.importModule(VmModule.of(Map.of("add", add)));
        return executable;
    }

    static Executable twicePlus() {
        return twicePlus(arguments -> (Long) arguments[0] + (Long) arguments[1]);
    }

    static void refused(ThrowingCallable action, String message) {
        assertThatThrownBy(action).isInstanceOf(WeftException.class).hasMessageContaining(message);
    }
}
