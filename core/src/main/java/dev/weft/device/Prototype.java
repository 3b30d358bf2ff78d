package dev.weft.device;

import java.util.List;
import java.util.stream.Stream;

/**
 * A C function, with its parameters named as in its header, against which {@code HeadersTest} checks it. An {@code int}
 * is any 32-bit integer, a {@code long} any of 64 bits, a {@code char} any of 8, and {@code *} any pointer.
 */
record Prototype(String result, String symbol, List<Parameter> parameters) {
    record Parameter(String type, String name) {}

    /** As in {@code of("int cuMemAlloc_v2", "* dptr", "long bytesize")}. */
    static Prototype of(String function, String... parameters) {
        Parameter head = parse(function);
        return new Prototype(
                head.type(),
                head.name(),
                Stream.of(parameters).map(Prototype::parse).toList());
    }

    private static Parameter parse(String declaration) {
        int space = declaration.indexOf(' ');
        return new Parameter(declaration.substring(0, space), declaration.substring(space + 1));
    }
}
