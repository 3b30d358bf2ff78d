package dev.weft.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class SignalsTest {
    private static final Library C = Library.standardC();
    private static final Prototype SIGNAL = Prototype.of("* signal", "int sig", "* handler");
    private static final int SIGWINCH = 28;
    private static final long SIG_IGN = 1;

    @Test
    void workThatOverlapsDoesNotKeepAnotherThreadsHandler() {
        long before = handler(SIGWINCH);
        CompletableFuture<Boolean> secondBegan = new CompletableFuture<>();
        CompletableFuture<Boolean> firstEnded = new CompletableFuture<>();
        CompletableFuture<Boolean> second = Signals.keptAcross(() -> {
            C.call(SIGNAL, SIGWINCH, SIG_IGN);
            var started = CompletableFuture.supplyAsync(
                    () -> Signals.keptAcross(() -> secondBegan.complete(true) && firstEnded.join()));
            secondBegan.join();
            return started;
        });
        firstEnded.complete(true);
        second.join();
        assertThat(handler(SIGWINCH)).isEqualTo(before).isNotEqualTo(SIG_IGN);
    }

    private static long handler(int signal) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment action = arena.allocate(JAVA_LONG, 32);
            C.call(Signals.SIGACTION, signal, 0, action.address());
            return action.get(JAVA_LONG, 0);
        }
    }
}
