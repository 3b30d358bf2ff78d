package dev.weft;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A target and its standing on this machine. */
public final class Device {
    private final String name;
    private final boolean usable;
    private final boolean chosen;
    private final String detail;

    Device(String name, boolean usable, boolean chosen, String detail) {
        this.name = name;
        this.usable = usable;
        this.chosen = chosen;
        this.detail = detail;
    }

    /** As {@link Options#withTarget} takes it. */
    public String name() {
        return name;
    }

    /** Whether it can run here. */
    public boolean usable() {
        return usable;
    }

    /** Whether {@code auto} picks it. */
    public boolean chosen() {
        return chosen;
    }

    /** How it runs kernels, or why it cannot. */
    public String detail() {
        return detail;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Device that
                && name.equals(that.name)
                && usable == that.usable
                && chosen == that.chosen
                && detail.equals(that.detail);
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, usable, chosen, detail);
    }

    @Override
    public String toString() {
        return name + (chosen ? " (chosen): " : usable ? ": " : " (not usable): ") + detail;
    }
}
