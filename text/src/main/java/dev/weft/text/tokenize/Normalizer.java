package dev.weft.text.tokenize;

import java.util.function.IntUnaryOperator;

/** Rewrites text before it is cut into words. */
interface Normalizer {
    /** What a function given to {@link #map} returns to drop a character. */
    int DROP = -1;

    String apply(String text);

    static Normalizer read(Json json) {
        if (json.isAbsent()) {
            return text -> text;
        }
        return switch (json.get("type").text()) {
            case "BertNormalizer" -> new BertNormalizer(json);
            default -> throw json.get("type").unsupported("normalizer", "BertNormalizer");
        };
    }

    static String lowercase(String text) {
        // Unlike String.toLowerCase, this knows no context: a final sigma becomes an ordinary one.
        return map(text.replace("\u0130", "i\u0307"), Character::toLowerCase);
    }

    /** Replaces or drops each code point, and copies nothing if none changes. */
    static String map(String text, IntUnaryOperator function) {
        StringBuilder out = null;
        for (int i = 0; i < text.length(); ) {
            int c = text.codePointAt(i);
            int mapped = function.applyAsInt(c);
            if (out == null && mapped != c) {
                out = new StringBuilder(text.length()).append(text, 0, i);
            }
            if (out != null && mapped != DROP) {
                out.appendCodePoint(mapped);
            }
            i += Character.charCount(c);
        }
        return out == null ? text : out.toString();
    }
}
