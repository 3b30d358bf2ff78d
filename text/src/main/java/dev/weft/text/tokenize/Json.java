package dev.weft.text.tokenize;

import dev.weft.WeftException;
import java.util.AbstractList;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A value of a JSON document that knows its place, so that whoever reads it can say where a fault lies. */
final class Json {
    private final @Nullable Json parent;
    /** A member's name, an element's index or, for the root, the document's name. */
    private final Object key;
    /** A map, list, string, number or boolean; null where the value is null or absent. */
    private final @Nullable Object value;

    Json(@Nullable Json parent, Object key, @Nullable Object value) {
        this.parent = parent;
        this.key = key;
        this.value = value;
    }

    boolean isAbsent() {
        return value == null;
    }

    boolean isText() {
        return value instanceof String;
    }

    boolean isList() {
        return value instanceof List;
    }

    boolean has(String name) {
        return !get(name).isAbsent();
    }

    Json get(String name) {
        return new Json(this, name, as(Map.class, "an object").get(name));
    }

    void forEachMember(BiConsumer<String, Json> action) {
        Map<?, ?> members = as(Map.class, "an object");
        members.forEach((name, member) -> action.accept((String) name, new Json(this, name, member)));
    }

    List<Json> list() {
        List<?> elements = as(List.class, "an array");
        return new AbstractList<>() {
            @Override
            public Json get(int index) {
                return new Json(Json.this, index, elements.get(index));
            }

            @Override
            public int size() {
                return elements.size();
            }
        };
    }

    List<Json> pair() {
        List<Json> elements = list();
        if (elements.size() != 2) {
            throw fault("expected an array of two, but found one of " + elements.size());
        }
        return elements;
    }

    String text() {
        return as(String.class, "a string");
    }

    String text(String otherwise) {
        return isAbsent() ? otherwise : text();
    }

    int character() {
        String text = text();
        if (text.codePointCount(0, text.length()) != 1) {
            throw expected("one character");
        }
        return text.codePointAt(0);
    }

    boolean flag(boolean otherwise) {
        return isAbsent() ? otherwise : as(Boolean.class, "true or false");
    }

    double number() {
        return as(Number.class, "a number").doubleValue();
    }

    /** A whole number that is not negative. One too large for an int, as files write for "no limit", saturates. */
    int count() {
        double number = number();
        if (number < 0 || number != Math.rint(number)) {
            throw expected("a whole number that is not negative");
        }
        return (int) number;
    }

    int id() {
        int id = count();
        if (id >= Vocabulary.ID_LIMIT) {
            throw expected("an id below " + Vocabulary.ID_LIMIT);
        }
        return id;
    }

    /** Refuses this string, which names a {@code kind} of thing that is not among the {@code known}. */
    WeftException unsupported(String kind, String known) {
        return fault("the " + kind + " " + quote(text()) + " is not supported; Weft reads " + known);
    }

    WeftException expected(String what) {
        String found = switch (value) {
            case null -> "nothing";
            case Map<?, ?> _ -> "an object";
            case List<?> _ -> "an array";
            case String text -> quote(text);
            default -> value.toString();
        };
        return fault("expected " + what + ", but found " + found);
    }

    WeftException fault(String cause) {
        return new WeftException(place() + ": " + cause);
    }

    /** Such as {@code tokenizer.json: normalizer.normalizers[1].type}. */
    String place() {
        if (parent == null) {
            return key.toString();
        }
        return parent.place() + (key instanceof Integer ? "[" + key + "]" : (parent.parent == null ? ": " : ".") + key);
    }

    static String quote(String text) {
        return '"' + (text.length() > 60 ? text.substring(0, 60) + "..." : text) + '"';
    }

    private <T> T as(Class<T> type, String what) {
        if (value == null || !type.isInstance(value)) {
            throw expected(what);
        }
        return type.cast(value);
    }
}
