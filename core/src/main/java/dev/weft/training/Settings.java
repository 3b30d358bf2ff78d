package dev.weft.training;

import dev.weft.WeftException;
import dev.weft.io.ByteOrderMark;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One callback's settings in their text form, {@code name { field: value ... }}. Whoever builds the callback asks for
 * each field that it knows, and {@link #refuseOthers} then finds the misspelt ones.
 */
public final class Settings {
    /** A value as it was written, less its quotes and escapes. */
    record Value(String text, boolean quoted) {}

    private final String name;
    private final Map<String, List<Value>> fields;
    private final Set<String> known = new LinkedHashSet<>();

    Settings(String name, Map<String, List<Value>> fields) {
        this.name = name;
        this.fields = fields;
    }

    public static List<Settings> parse(String text) {
        return new SettingsParser(ByteOrderMark.strip(text)).all();
    }

    /** Names and values in turn, as a map in that order. A null value is left out. */
    public static Map<String, Object> of(@Nullable Object... namesAndValues) {
        Map<String, Object> map = new LinkedHashMap<>();
        for (int at = 0; at < namesAndValues.length; at += 2) {
            Object value = namesAndValues[at + 1];
            if (value != null) {
                map.put(String.valueOf(namesAndValues[at]), value);
            }
        }
        return map;
    }

    public static String write(String name, Map<String, ?> fields) {
        StringBuilder text = new StringBuilder(name).append(" {");
        fields.forEach(
                (field, value) -> text.append(' ').append(field).append(": ").append(literal(value)));
        return text.append(" }").toString();
    }

    public static String literal(Object value) {
        return switch (value) {
            case Boolean _, Number _ -> value.toString();
            case List<?> list -> list.stream().map(Settings::literal).collect(Collectors.joining(", ", "[", "]"));
            default ->
                '"'
                        + value.toString()
                                .replace("\\", "\\\\")
                                .replace("\"", "\\\"")
                                .replace("\n", "\\n")
                        + '"';
        };
    }

    public String name() {
        return name;
    }

    public boolean has(String field) {
        known.add(field);
        return fields.containsKey(field);
    }

    public boolean flag(String field, boolean otherwise) {
        if (!has(field)) {
            return otherwise;
        }
        Value value = single(field);
        if (value.quoted || !List.of("true", "false").contains(value.text)) {
            throw mismatch(field, "true or false", value);
        }
        return value.text.equals("true");
    }

    public double number(String field) {
        Value value = single(field);
        if (value.quoted || !value.text.matches("[-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?")) {
            throw mismatch(field, "a number", value);
        }
        return Double.parseDouble(value.text);
    }

    public double number(String field, double otherwise) {
        return has(field) ? number(field) : otherwise;
    }

    public int count(String field) {
        return countOf(field, single(field));
    }

    public int count(String field, int otherwise) {
        return has(field) ? count(field) : otherwise;
    }

    /** Written as a list, or by repeating the field. */
    public int[] counts(String field) {
        return values(field).stream().mapToInt(value -> countOf(field, value)).toArray();
    }

    public String text(String field) {
        Value value = single(field);
        if (!value.quoted) {
            throw mismatch(field, "text in quotes", value);
        }
        return value.text;
    }

    public String text(String field, String otherwise) {
        return has(field) ? text(field) : otherwise;
    }

    public Path path(String field) {
        try {
            return Path.of(text(field));
        } catch (InvalidPathException e) {
            throw mismatch(field, "a path", single(field));
        }
    }

    public void refuseOthers() {
        for (String field : fields.keySet()) {
            if (!known.contains(field)) {
                throw new WeftException(name + " has no setting '" + field + "'; it has "
                        + (known.isEmpty() ? "none" : String.join(", ", known)));
            }
        }
    }

    private int countOf(String field, Value value) {
        try {
            if (!value.quoted) {
                return Integer.parseInt(value.text);
            }
        } catch (NumberFormatException _) {
            // Reported below.
        }
        throw mismatch(field, "a whole number below 2^31", value);
    }

    private List<Value> values(String field) {
        known.add(field);
        List<Value> values = fields.get(field);
        if (values == null) {
            throw new WeftException(name + " needs the setting " + field
                    + (fields.isEmpty() ? "" : ", but has only " + String.join(", ", fields.keySet())));
        }
        return values;
    }

    private Value single(String field) {
        List<Value> values = values(field);
        if (values.size() != 1) {
            throw new WeftException(name + ": " + field + " takes one value, but has " + values.size());
        }
        return values.getFirst();
    }

    private WeftException mismatch(String field, String expected, Value value) {
        String found = value.quoted ? literal(value.text) : value.text;
        return new WeftException(name + ": " + field + " must be " + expected + ", but is " + found);
    }
}
