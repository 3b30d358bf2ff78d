package dev.weft.threads;

/** A thread of Weft's. It may outlive whoever started it, so it keeps neither their class loader nor their thread-locals. */
abstract class OwnThread extends Thread {
    OwnThread(String name) {
        super(null, null, name, 0, false);
        setDaemon(true);
        setContextClassLoader(null);
    }

    /** It works for many callers, and one who interrupts a whole group of threads must not stop the others' runs. */
    @Override
    public final void interrupt() {}
}
