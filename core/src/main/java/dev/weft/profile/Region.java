package dev.weft.profile;

import java.util.HexFormat;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A named stretch of one thread's time, such as an epoch of training. Regions nest, and may hold runs. */
public final class Region {
    private final String name;
    private final int color;

    /** To tell an observer of a region of your own. */
    public Region(String name, int color) {
        this.name = name;
        this.color = color;
    }

    public String name() {
        return name;
    }

    /** Red, green and blue, as in {@code 0x3366CC}. */
    public int color() {
        return color;
    }

    /** Such as {@code #3366CC}. */
    public String colorText() {
        return "#" + HexFormat.of().withUpperCase().toHexDigits(color, 6);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Region that && name.equals(that.name) && color == that.color;
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, color);
    }

    @Override
    public String toString() {
        return name;
    }
}
