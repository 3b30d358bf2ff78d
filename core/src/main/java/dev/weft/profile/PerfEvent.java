package dev.weft.profile;

import static java.util.stream.Collectors.joining;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What Linux can count, numbered as in {@code linux/perf_event.h}. Context switches and migrations are left out: they
 * happen in kernel mode, so an unprivileged counter would always read 0.
 */
enum PerfEvent {
    CYCLES(PerfEvent.HARDWARE, 0),
    INSTRUCTIONS(PerfEvent.HARDWARE, 1),
    CACHE_REFERENCES(PerfEvent.HARDWARE, 2),
    CACHE_MISSES(PerfEvent.HARDWARE, 3),
    BRANCHES(PerfEvent.HARDWARE, 4),
    BRANCH_MISSES(PerfEvent.HARDWARE, 5),
    BUS_CYCLES(PerfEvent.HARDWARE, 6),
    STALLED_CYCLES_FRONTEND(PerfEvent.HARDWARE, 7),
    STALLED_CYCLES_BACKEND(PerfEvent.HARDWARE, 8),
    REF_CYCLES(PerfEvent.HARDWARE, 9),
    CPU_CLOCK(PerfEvent.SOFTWARE, 0),
    TASK_CLOCK(PerfEvent.SOFTWARE, 1),
    PAGE_FAULTS(PerfEvent.SOFTWARE, 2),
    MINOR_FAULTS(PerfEvent.SOFTWARE, 5),
    MAJOR_FAULTS(PerfEvent.SOFTWARE, 6);

    static final List<PerfEvent> DEFAULTS =
            List.of(CYCLES, STALLED_CYCLES_FRONTEND, STALLED_CYCLES_BACKEND, INSTRUCTIONS, CACHE_MISSES);

    private static final int HARDWARE = 0;
    private static final int SOFTWARE = 1;
    private static final String PREFIX = "perf::";

    final int type;
    final long config;
    final String column;

    PerfEvent(int type, long config) {
        this.type = type;
        this.config = config;
        this.column = PREFIX + name().replace('_', '-');
    }

    static @Nullable PerfEvent find(String name) {
        for (PerfEvent event : values()) {
            if (event.column.equalsIgnoreCase(name) || event.column.equalsIgnoreCase(PREFIX + name)) {
                return event;
            }
        }
        return null;
    }

    static Map<DeviceId, List<PerfEvent>> named(Map<DeviceId, List<String>> names) {
        Map<DeviceId, List<PerfEvent>> events = new HashMap<>();
        for (Map.Entry<DeviceId, List<String>> device : names.entrySet()) {
            List<PerfEvent> found = new ArrayList<>();
            for (String name : device.getValue()) {
                PerfEvent event = find(name);
                if (event == null) {
                    throw new WeftException("there is no counter '" + name + "'; there are " + allNames());
                }
                found.add(event);
            }
            events.put(device.getKey(), found);
        }
        return events;
    }

    static String allNames() {
        return Arrays.stream(values()).map(event -> event.column).collect(joining(", "));
    }
}
