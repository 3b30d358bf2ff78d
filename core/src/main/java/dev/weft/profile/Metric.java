package dev.weft.profile;

/** One cell of a report. Its kind decides how calls are merged and how it prints. */
public sealed interface Metric {
    /** Merged by summing. */
    record Duration(double microseconds) implements Metric {}

    /** Merged by summing. 10 means a tenth. */
    record Percent(double percent) implements Metric {}

    /** Merged by summing. */
    record Count(long count) implements Metric {}

    /** Merged by the unweighted mean. */
    record Ratio(double ratio) implements Metric {}

    /** Kept by a merge only if all agree. */
    record Text(String text) implements Metric {}
}
