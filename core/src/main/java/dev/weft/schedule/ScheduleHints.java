package dev.weft.schedule;

import dev.weft.WeftException;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * What the user or the tuner would like of the schedules. No hint changes what a program means.
 *
 * @param values a parameter that is absent is left to the compiler, and one that is too large is lowered
 */
public record ScheduleHints(Map<Parameter, Long> values) {
    public static final ScheduleHints DEFAULT = new ScheduleHints(Map.of());

    /** What tile sizes stand for, outermost first. */
    public static final List<Parameter> TILE = List.of(Parameter.ROWS, Parameter.COLUMNS, Parameter.DEPTH);

    public ScheduleHints {
        Map<Parameter, Long> legal = new EnumMap<>(Parameter.class);
        for (Map.Entry<Parameter, Long> value : values.entrySet()) {
            if (value.getValue() > 0) {
                legal.put(value.getKey(), Math.min(value.getValue(), value.getKey().largest));
            }
        }
        values = Collections.unmodifiableMap(legal);
    }

    public ScheduleHints(List<Long> tile, int unroll, boolean fuse) {
        this(valuesOf(tile, unroll, fuse));
    }

    private static Map<Parameter, Long> valuesOf(List<Long> tile, long unroll, boolean fuse) {
        Map<Parameter, Long> values =
                new EnumMap<>(Map.of(Parameter.UNROLL, unroll, Parameter.FUSION, fuse ? 0 : Parameter.OFF));
        for (int axis = 0; axis < Math.min(tile.size(), TILE.size()); axis++) {
            values.put(TILE.get(axis), tile.get(axis));
        }
        return values;
    }

    /** Reads what {@link #toString} wrote. */
    public static ScheduleHints parse(String text) {
        ScheduleHints hints = DEFAULT;
        for (String word : text.equals("default") ? new String[0] : text.split(" ", -1)) {
            String value = word.substring(word.indexOf('=') + 1);
            Parameter named = Arrays.stream(Parameter.values())
                    .filter(parameter -> word.equals(parameter + "=" + value))
                    .filter(parameter -> value.matches(parameter.isSwitch() ? "off" : "\\d{1,18}"))
                    .findAny()
                    .orElseThrow(() -> new WeftException("'" + word + "' is not a schedule parameter with its value"));
            hints = hints.with(named, named.isSwitch() ? Parameter.OFF : Long.parseLong(value));
        }
        return hints;
    }

    /** 0 if the compiler is to choose. */
    public long get(Parameter parameter) {
        return values.getOrDefault(parameter, 0L);
    }

    public ScheduleHints with(Parameter parameter, long value) {
        Map<Parameter, Long> changed = new EnumMap<>(Parameter.class);
        changed.putAll(values);
        changed.put(parameter, value);
        return new ScheduleHints(changed);
    }

    public boolean isDefault() {
        return values.isEmpty();
    }

    public boolean fuse() {
        return get(Parameter.FUSION) == 0;
    }

    public boolean chain() {
        return fuse() && get(Parameter.CHAINS) == 0;
    }

    /** Such as {@code rows=48 prefetch=off}, or {@code default}. */
    @Override
    public String toString() {
        StringJoiner text = new StringJoiner(" ").setEmptyValue("default");
        values.forEach((parameter, value) -> text.add(parameter + "=" + (parameter.isSwitch() ? "off" : value)));
        return text.toString();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ScheduleHints that && values.equals(that.values);
    }

    @Override
    public int hashCode() {
        return values.hashCode();
    }
}
