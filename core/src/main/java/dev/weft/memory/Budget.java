package dev.weft.memory;

import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * The bytes that several pools, and whoever else asks, may hold together. It never exceeds the machine's memory: the
 * system would grant more, and then kill the process when the pages are touched. Thread-safe.
 */
public final class Budget {
    /** Asking for the machine's memory takes tens of milliseconds, which smaller models are spared. */
    private static final long ANY_MACHINE_BYTES = 1L << 29;

    /** Where the machine cannot be asked. */
    private static final long LARGEST_MACHINE_BYTES = 1L << 42;

    private final long limitBytes;
    private final List<Pool> reclaimable = new CopyOnWriteArrayList<>();
    private long takenBytes;

    /** A refusal, for those above to say what the bytes were for. */
    public static final class Exceeded extends Shortage {
        private static final long serialVersionUID = 1L;

        public final long bytes;

        Exceeded(long bytes, String message) {
            super(message);
            this.bytes = bytes;
        }
    }

    /** {@link Long#MAX_VALUE} leaves only the machine's limit. */
    public Budget(long limitBytes) {
        this.limitBytes = limitBytes;
    }

    /** Whether the machine, or the container that the process is in, has as much memory. */
    public static boolean machineHas(long bytes) {
        return bytes <= ANY_MACHINE_BYTES || bytes <= Machine.BYTES;
    }

    public boolean isCapped() {
        return limitBytes != Long.MAX_VALUE;
    }

    /** The pool's idle blocks are freed before a request is refused. */
    void add(Pool pool) {
        reclaimable.add(pool);
    }

    void remove(Pool pool) {
        reclaimable.remove(pool);
    }

    /** Counts the bytes as held, or refuses them. */
    public void take(long bytes) {
        Storage.checkSize(bytes);
        if (tryTake(bytes)) {
            return;
        }
        for (Pool pool : reclaimable) {
            pool.reclaim();
        }
        synchronized (this) {
            if (!tryTake(bytes)) {
                throw new Exceeded(
                        bytes,
                        "cannot allocate " + bytes + " bytes: " + takenBytes + " are in use, and the "
                                + (bytes > limitBytes - takenBytes
                                        ? "memory limit is " + limitBytes
                                        : "machine's memory is " + Machine.BYTES));
            }
        }
    }

    /** The same if they fit as things are. */
    synchronized boolean tryTake(long bytes) {
        boolean fits = bytes <= limitBytes - takenBytes && machineHas(takenBytes + bytes);
        takenBytes += fits ? bytes : 0;
        return fits;
    }

    public synchronized void giveBack(long bytes) {
        takenBytes -= bytes;
    }

    private static final class Machine {
        static final long BYTES =
                ModuleLayer.boot().findModule("jdk.management").isPresent() ? ask() : LARGEST_MACHINE_BYTES;

        private static long ask() {
            Module own = Budget.class.getModule();
            for (String name : List.of("java.management", "jdk.management")) {
                own.addReads(ModuleLayer.boot().findModule(name).orElseThrow());
            }
            return ManagementFactory.getOperatingSystemMXBean()
                                    instanceof com.sun.management.OperatingSystemMXBean system
                            && system.getTotalMemorySize() > 0
                    ? system.getTotalMemorySize()
                    : LARGEST_MACHINE_BYTES;
        }
    }
}
