package dev.weft;

/**
 * A target and its standing on this machine.
 *
 * @param name as {@link Options#withTarget} takes it
 * @param chosen whether {@code auto} picks it
 * @param detail how it runs kernels, or why it cannot
 */
public record Device(String name, boolean usable, boolean chosen, String detail) {}
