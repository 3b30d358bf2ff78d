package dev.weft.profile;

/**
 * Watches runs. Hooks are called on the thread that made the call, observers in the order given, and every begin gets
 * its end even if the run throws. One observer may watch several threads' calls at once.
 */
public interface ExecutionObserver {
    /** What an observer is for. A VM installs one of each; a list that is passed to a run may hold any. Later releases may
     * add constants. */
    enum Type {
        /** Sums up times and other metrics. */
        PROFILE,
        /** Records events in order. */
        TRACING,
        /** Records the ranges of values. Weft has no observer of this type; it is for yours. */
        MINMAX_DUMP
    }

    Type type();

    /** A function of the VM is entered. One that bytecode calls begins inside the job of that call. */
    default void handleSubgraphBegin(Subgraph subgraph) {}

    /** A Call instruction is about to run. */
    void handleJobBegin(Job job);

    /** The job is the object that began, now with what its function has reported. */
    void handleJobEnd(Job job);

    /** The function returns, or fails. */
    default void handleSubgraphEnd(Subgraph subgraph) {}

    /** Work outside the bytecode that is over already, such as loading or compiling. */
    default void handleSpan(Span span) {}

    /** A region opens on this thread. */
    default void handleRegionBegin(Region region) {}

    /** The region is the object that began, and the innermost that is open. */
    default void handleRegionEnd(Region region) {}
}
