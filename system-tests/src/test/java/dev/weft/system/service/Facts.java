package dev.weft.system.service;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.system.Child;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a child that succeeded has printed as lines of {@code name=value}. */
record Facts(Map<String, String> values, String err) {
    static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

    static Facts of(Child child) {
        Child.Result result = child.run().succeeded();
        Map<String, String> values = new LinkedHashMap<>();
        result.out()
                .lines()
                .map(line -> line.split("=", 2))
                .filter(parts -> parts.length == 2)
                .forEach(parts -> values.put(parts[0], parts[1]));
        return new Facts(values, result.err());
    }

    /** A class of the tests, with native access and these flags. */
    static Child child(List<String> flags, Class<?> main, String... arguments) {
        List<String> all = new ArrayList<>(flags);
        all.add(NATIVE_ACCESS);
        return Child.java(all, main, arguments);
    }

    String text(String name) {
        assertThat(values).containsKey(name);
        return values.get(name);
    }

    double number(String name) {
        return Double.parseDouble(text(name));
    }
}
