package dev.weft.profile;

/**
 * Watches runs. Hooks are called on the thread that made the call, observers in the order given, and every begin gets
 * its end even if the run throws. One observer may watch several threads' calls at once.
 */
public interface ExecutionObserver {
    enum Type {
        PROFILE,
        TRACING,
        MINMAX_DUMP
    }

    Type type();

    /** A function of the VM is entered. One that bytecode calls begins inside the job of that call. */
    default void handleSubgraphBegin(Subgraph subgraph) {}

    void handleJobBegin(Job job);

    /** The job is the object that began, now with what its function has reported. */
    void handleJobEnd(Job job);

    default void handleSubgraphEnd(Subgraph subgraph) {}

    /** Work outside the bytecode that is over already, such as loading or compiling. */
    default void handleSpan(Span span) {}

    default void handleRegionBegin(Region region) {}

    /** The region is the object that began, and the innermost that is open. */
    default void handleRegionEnd(Region region) {}
}
