package dev.weft.text.tokenize;

import java.util.Locale;

/** Drops control characters, sets ideographs apart, strips accents and lowers the case. */
final class BertNormalizer implements Normalizer {
    private final boolean cleans;
    private final boolean spacesIdeographs;
    private final boolean stripsAccents;
    private final boolean lowers;

    BertNormalizer(Json json) {
        cleans = json.get("clean_text").flag(true);
        spacesIdeographs = json.get("handle_chinese_chars").flag(true);
        lowers = json.get("lowercase").flag(true);
        stripsAccents = json.get("strip_accents").flag(lowers);
    }

    @Override
    public String apply(String text) {
        int lowest = ' ';
        int highest = ' ';
        for (int i = 0; i < text.length(); i++) {
            lowest = Math.min(lowest, text.charAt(i));
            highest = Math.max(highest, text.charAt(i));
        }
        String out = cleans && (lowest < ' ' || highest > '~') ? Normalizer.map(text, BertNormalizer::clean) : text;
        if (highest < 0x80) {
            return lowers ? out.toLowerCase(Locale.ROOT) : out;
        }
        if (spacesIdeographs && highest >= 0x3400) {
            out = spaceIdeographs(out);
        }
        if (stripsAccents) {
            out = Normalizer.map(NormalForm.NFD.apply(out), c -> Unicode.isNonSpacingMark(c) ? DROP : c);
        }
        return lowers ? Normalizer.lowercase(out) : out;
    }

    private static int clean(int c) {
        if (c == '\t' || c == '\n' || c == '\r') {
            return ' ';
        }
        if (c == 0xFFFD || Unicode.isControl(c)) {
            return DROP;
        }
        return Unicode.isSpace(c) ? ' ' : c;
    }

    private static String spaceIdeographs(String text) {
        StringBuilder out = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); ) {
            int c = text.codePointAt(i);
            if (isIdeograph(c)) {
                out.append(' ').appendCodePoint(c).append(' ');
            } else {
                out.appendCodePoint(c);
            }
            i += Character.charCount(c);
        }
        return out.toString();
    }

    /** Extension E begins at U+2B820, but Hugging Face has U+2B920. */
    private static boolean isIdeograph(int c) {
        return (c >= 0x3400 && c <= 0x4DBF)
                || (c >= 0x4E00 && c <= 0x9FFF)
                || (c >= 0xF900 && c <= 0xFAFF)
                || (c >= 0x20000 && c <= 0x2A6DF)
                || (c >= 0x2A700 && c <= 0x2B81F)
                || (c >= 0x2B920 && c <= 0x2CEAF)
                || (c >= 0x2F800 && c <= 0x2FA1F);
    }
}
