package dev.weft.device;

import java.lang.foreign.Arena;
import java.util.Optional;

/** Named ranges on the timeline of NVIDIA's profilers. A range may end on another thread, as a virtual thread's may. */
public final class Nvtx {
    static final Prototype RANGE_START = Prototype.of("long nvtxRangeStartA", "* message");
    static final Prototype RANGE_END = Prototype.of("void nvtxRangeEnd", "long id");

    private final Library library;

    private Nvtx(Library library) {
        this.library = library;
    }

    /** Empty if the library is not installed or may not be called. It searches on every call, so keep the result. */
    public static Optional<Nvtx> find() {
        if (!Nvtx.class.getModule().isNativeAccessEnabled()) {
            return Optional.empty();
        }
        return Library.find(Library.inToolkit("libnvtx3interop.so.1", "libnvToolsExt.so.1", "nvToolsExt64_1.dll"))
                .filter(library -> library.has(RANGE_START) && library.has(RANGE_END))
                .map(Nvtx::new);
    }

    /** Gives what {@link #end} takes. */
    public long start(String name) {
        try (Arena arena = Arena.ofConfined()) {
            return library.call(RANGE_START, arena.allocateFrom(name).address());
        }
    }

    public void end(long range) {
        library.call(RANGE_END, range);
    }
}
