package dev.weft.vm.internal;

import dev.weft.memory.Pool;
import dev.weft.vm.Executable;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.VirtualMachine;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The one way to a VM on a pool that is not its own. {@link Executable} hands it over as it is initialised, which it is
 * by the time that anyone has one to pass.
 */
public final class VmAccess {
    /** What {@link Executable} implements. */
    public interface Members {
        VirtualMachine sharing(Executable executable, Map<String, ? extends PackedFunction> hostFunctions, Pool pool);
    }

    private static @Nullable Members members;

    private VmAccess() {}

    /** For {@link Executable} alone. */
    public static void grant(Members granted) {
        members = granted;
    }

    /** A VM that uses a pool that may be shared, and that the caller closes. */
    public static VirtualMachine sharing(
            Executable executable, Map<String, ? extends PackedFunction> hostFunctions, Pool pool) {
        return Objects.requireNonNull(members).sharing(executable, hostFunctions, pool);
    }
}
