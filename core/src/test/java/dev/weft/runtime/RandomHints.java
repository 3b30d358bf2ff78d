package dev.weft.runtime;

import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import java.util.Random;

/** Any hints that a user or a cache file could give, far beyond those that the tuner draws. */
public final class RandomHints {
    private RandomHints() {}

    public static ScheduleHints of(long seed) {
        Random random = new Random(seed * 0x9E3779B97F4A7C15L);
        ScheduleHints hints = ScheduleHints.DEFAULT;
        for (Parameter parameter : Parameter.values()) {
            if (random.nextInt(parameter.isSwitch() || parameter == Parameter.BYTES ? 5 : 2) == 0) {
                int bits = random.nextInt(8) == 0 ? random.nextInt(1, 40) : random.nextInt(1, 8);
                hints = hints.with(parameter, 1 + random.nextLong(1L << bits));
            }
        }
        return hints;
    }
}
