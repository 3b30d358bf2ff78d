package dev.weft.profile;

import java.util.HexFormat;

/**
 * A named stretch of one thread's time, such as an epoch of training. Regions nest, and may hold runs.
 *
 * @param color red, green and blue, as in {@code 0x3366CC}
 */
public record Region(String name, int color) {
    /** Such as {@code #3366CC}. */
    public String colorText() {
        return "#" + HexFormat.of().withUpperCase().toHexDigits(color, 6);
    }
}
