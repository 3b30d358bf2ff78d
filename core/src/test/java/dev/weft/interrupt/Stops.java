package dev.weft.interrupt;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.RunStoppedException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Shows without a clock that some work looks for a stop. */
public final class Stops {
    private Stops() {}

    /** An interrupt that came before the work must end it, and stay pending. It is cleared afterwards. */
    public static void assertStops(ThrowingCallable work) {
        Thread.currentThread().interrupt();
        try {
            assertThatThrownBy(work).isInstanceOf(RunStoppedException.class);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }
}
