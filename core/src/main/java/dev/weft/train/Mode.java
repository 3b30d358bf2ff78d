package dev.weft.train;

import java.util.Locale;

/** What a pass over data is for. */
public enum Mode {
    TRAINING,
    VALIDATION,
    TESTING;

    /** In lower case. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
