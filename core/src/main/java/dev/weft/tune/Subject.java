package dev.weft.tune;

import dev.weft.schedule.ScheduleHints;

/** What is being tuned: one kernel, or all of a def. */
public interface Subject {
    /** A candidate that is ready to run. */
    interface Trial extends AutoCloseable {
        /** Equal for candidates that have the same code. */
        Object code();

        /** Does what only the first run would, such as packing weights. */
        default void prepare() {}

        void run();

        /** Runs once, and tells whether the result is that of the untuned code. */
        boolean runAndCheck();

        /** Whether it is JVM bytecode, which is slow until the JIT has compiled it. */
        boolean isBytecode();

        @Override
        void close();
    }

    /** May be called by several threads at once. A WeftException here or from the trial drops the candidate. */
    Trial compile(ScheduleHints hints);
}
