package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class TimerTest {
    private long now;

    @Test
    void onlyTheTimeFromStartToStopCounts() {
        Timer timer = Timer.onClock(() -> now);
        now = 5;
        timer.start();
        now = 12;
        timer.stop();
        now = 100;
        assertThat(List.of(timer.elapsedNanos(), timer.elapsedNanos())).containsExactly(7L, 7L);
    }

    @Test
    void aTimerIsUsedOnceAndInOrder() {
        assertThatThrownBy(Timer.onClock(() -> now)::stop).hasMessageContaining("never started");
        Timer timer = Timer.start(DeviceId.CPU);
        assertThatThrownBy(timer::elapsedNanos)
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("stopped before");
        timer.stop();
        assertThatThrownBy(timer::stop).hasMessageContaining("stopped already");
        assertThatThrownBy(timer::start).hasMessageContaining("used once");
        assertThat(timer.elapsedNanos()).isNotNegative();
    }

    @Test
    void aDeviceTypeHasItsFactory() {
        Timer.register("abacus", device -> Timer.onClock(() -> now * device.id()));
        Timer timer = Timer.start(new DeviceId("abacus", 3));
        now = 10;
        timer.stop();
        assertThat(timer.elapsedNanos()).isEqualTo(30);
    }

    @Test
    void theDefaultTimerWaitsTwiceAndWarnsOnce() {
        List<DeviceId> waits = new ArrayList<>();
        DeviceId.registerWait("loom", waits::add);
        DeviceId loom = new DeviceId("loom", 1);
        try (LoggedWarnings warnings = new LoggedWarnings()) {
            Timer timer = Timer.start(loom);
            assertThat(waits).containsExactly(loom);
            timer.stop();
            assertThat(waits).containsExactly(loom, loom);
            Timer.start(new DeviceId("loom", 2)).stop();
            assertThat(warnings.messages).singleElement().asString().contains("profiling.timer.loom");
        }
    }

    @Test
    void aDevicePrintsJoined() {
        assertThat(DeviceId.CPU).hasToString("cpu0").isEqualTo(new DeviceId("cpu", 0));
        assertThatThrownBy(() -> new DeviceId("cpu", -1)).isInstanceOf(WeftException.class);
    }
}
