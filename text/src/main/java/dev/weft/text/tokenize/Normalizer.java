package dev.weft.text.tokenize;

import java.util.List;
import java.util.function.IntUnaryOperator;

/** Rewrites text before it is cut into words. */
interface Normalizer {
    /** What a function given to {@link #map} returns to drop a character. */
    int DROP = -1;

    String apply(String text);

    /** How many characters of the result stem from the first {@code count} of the text; see {@link PieceSink}. */
    default int lead(String text, int count) {
        return apply(text.substring(0, count)).length();
    }

    static Normalizer read(Json json) {
        if (json.isAbsent()) {
            return new Sequence(List.of());
        }
        String type = type(json);
        return switch (type) {
            case "BertNormalizer" -> new BertNormalizer(json);
            case "NFC", "NFD", "NFKC", "NFKD" -> NormalForm.valueOf(type);
            case "Lowercase" -> Normalizer::lowercase;
            case "Strip" ->
                new Strip(
                        json.get("strip_left").flag(true),
                        json.get("strip_right").flag(true));
            case "StripAccents" -> text -> map(text, c -> Unicode.isMark(c) ? DROP : c);
            case "Replace" ->
                new Replace(
                        Search.read(json.get("pattern")), json.get("content").text());
            case "Prepend" -> {
                String prefix = json.get("prepend").text();
                yield text -> text.isEmpty() ? text : prefix + text;
            }
            case "Nmt" -> text -> map(text, Normalizer::cleanForTranslation);
            case "Precompiled" -> new CharacterMap(json.get("precompiled_charsmap"));
            case "ByteLevel" -> ByteLevel::spell;
            case "Sequence" ->
                new Sequence(json.get("normalizers").list().stream()
                        .map(Normalizer::read)
                        .toList());
            default ->
                throw json.get("type")
                        .unsupported(
                                "normalizer",
                                "BertNormalizer, NFC, NFD, NFKC, NFKD, Lowercase, Strip, StripAccents, Replace, Prepend,"
                                        + " Nmt, Precompiled, ByteLevel and Sequence");
        };
    }

    /** Old files leave out the type where the fields tell it. */
    static String type(Json json) {
        if (!json.has("type") && json.has("clean_text")) {
            return "BertNormalizer";
        }
        return !json.has("type") && json.has("normalizers")
                ? "Sequence"
                : json.get("type").text();
    }

    record Sequence(List<Normalizer> steps) implements Normalizer {
        @Override
        public String apply(String text) {
            String out = text;
            for (Normalizer step : steps) {
                out = step.apply(out);
            }
            return out;
        }

        @Override
        public int lead(String text, int count) {
            String out = text;
            int lead = count;
            for (int i = 0; i < steps.size() && lead > 0; i++) {
                out = i == 0 ? text : steps.get(i - 1).apply(out);
                lead = steps.get(i).lead(out, Math.min(lead, out.length()));
            }
            return lead;
        }
    }

    record Strip(boolean left, boolean right) implements Normalizer {
        @Override
        public String apply(String text) {
            int start = start(text);
            int end = text.length();
            while (right && end > start && Unicode.isSpace(text.charAt(end - 1))) {
                end--;
            }
            return text.substring(start, end);
        }

        @Override
        public int lead(String text, int count) {
            return Math.max(0, count - start(text));
        }

        private int start(String text) {
            int start = 0;
            while (left && start < text.length() && Unicode.isSpace(text.charAt(start))) {
                start++;
            }
            return start;
        }
    }

    record Replace(Search search, String content) implements Normalizer {
        @Override
        public String apply(String text) {
            return replaceUpTo(text, text.length());
        }

        @Override
        public int lead(String text, int count) {
            return replaceUpTo(text, count).length();
        }

        /** What stems from the text before {@code limit}. A replacement stems from the last character of its match. */
        private String replaceUpTo(String text, int limit) {
            StringBuilder out = new StringBuilder();
            int[] done = {0};
            if (!text.isEmpty()) {
                search.forEach(text, 0, text.length(), (from, to) -> {
                    out.append(text, done[0], Math.min(from, limit)).append(to <= limit ? content : "");
                    done[0] = Math.min(to, limit);
                    return to <= limit;
                });
            }
            return out.isEmpty()
                    ? text.substring(done[0], limit)
                    : out.append(text, done[0], limit).toString();
        }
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

    private static int cleanForTranslation(int c) {
        return switch (c) {
            case '\t', '\n', '\f', '\r', 0x1680, 0x2028, 0x2029, 0x2581, 0xFEFF, 0xFFFD -> ' ';
            case 0x200B, 0x200C, 0x200D, 0x200E, 0x200F -> ' ';
            case 0x7F, 0x8F, 0x9F -> DROP;
            default -> c > 0 && c < ' ' ? DROP : c;
        };
    }
}
