package dev.weft.tune;

import dev.weft.schedule.ScheduleHints;

/** A candidate with the time of one run. */
public record Measured(ScheduleHints hints, long nanoseconds) {}
