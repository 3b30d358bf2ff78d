package dev.weft.target;

import dev.weft.kernel.Kernel;
import dev.weft.kernel.Machine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A way to run kernels. Making one is cheap and works on any platform. Thread-safe. */
public interface Target extends Machine {
    /** As the command line spells it. */
    String name();

    /** Why this target cannot run here, or null if it can. */
    @Nullable
    String obstacle();

    /** A few words on how it runs kernels here. */
    String description();

    CompiledKernel compile(Kernel kernel);

    /** The code that {@link #compile} generates, as lines of text for people. It runs nothing. */
    String listing(Kernel kernel);

    /** Memory for weights and intermediates, on a cache line, that lasts as long as the arena. */
    default MemorySegment allocate(Arena arena, long bytes) {
        return arena.allocate(bytes, 64);
    }

    /** Memory, not zeroed, that the garbage collector frees, if the target has a quicker way to it than an automatic arena. */
    default @Nullable MemorySegment allocateResult(long bytes) {
        return null;
    }
}
