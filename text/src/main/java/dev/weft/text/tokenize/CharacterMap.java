package dev.weft.text.tokenize;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The normaliser "Precompiled": SentencePiece's table of replacements. It is stored as the byte count of a double-array
 * trie over UTF-8, that trie, and the replacements, each ended by a zero byte.
 *
 * <p>SentencePiece takes the longest match. Hugging Face, which we follow, replaces a whole grapheme of under six bytes
 * by its shortest match, and longer graphemes one character at a time.
 */
final class CharacterMap implements Normalizer {
    private static final Pattern GRAPHEME = Pattern.compile("\\X");
    private static final int WHOLE_GRAPHEME_BYTES = 5;
    private static final int LEAF = 1 << 8;
    private static final int LABEL = 1 << 31 | 0xFF;

    private final int[] units;
    private final byte[] replacements;
    private final @Nullable String[] forAscii = new String[0x80];

    CharacterMap(Json json) {
        ByteBuffer bytes;
        try {
            bytes = ByteBuffer.wrap(Base64.getDecoder().decode(json.text(""))).order(ByteOrder.LITTLE_ENDIAN);
        } catch (IllegalArgumentException e) {
            throw json.expected("Base64");
        }
        // Converters write null or nothing for a model that replaces nothing.
        int trieBytes = bytes.remaining() >= Integer.BYTES ? bytes.getInt() : -bytes.remaining();
        if (trieBytes < 0 || trieBytes > bytes.remaining()) {
            throw json.fault("the table is cut short");
        }
        units = new int[trieBytes / Integer.BYTES];
        bytes.asIntBuffer().get(units);
        replacements =
                Arrays.copyOfRange(bytes.array(), bytes.position() + units.length * Integer.BYTES, bytes.limit());
        for (int c = 0; c < forAscii.length; c++) {
            forAscii[c] = shortestMatch(Character.toString(c));
        }
    }

    @Override
    public String apply(String text) {
        StringBuilder out = new StringBuilder(text.length());
        Matcher grapheme = GRAPHEME.matcher(text);
        for (int start = 0, end; start < text.length(); start = end) {
            end = start + 1;
            char c = text.charAt(start);
            if (c == '\r' || !standsAlone(c) || (end < text.length() && !standsAlone(text.charAt(end)))) {
                end = grapheme.find(start) ? grapheme.end() : end;
            } else if (c < forAscii.length && forAscii[c] == null) {
                out.append(c);
                continue;
            }
            replace(text.substring(start, end), out);
        }
        return out.toString();
    }

    /** Hugging Face loses count of characters that vanish from the start, so the first that is left takes their place. */
    @Override
    public int lead(String text, int count) {
        return Math.max(Math.min(count, 1), Normalizer.super.lead(text, count));
    }

    /** Common characters of which no two form a grapheme, CR LF aside: Latin, Greek, Cyrillic and ideographs. */
    private static boolean standsAlone(char c) {
        return c < 0x300 || (c >= 0x370 && c < 0x483) || (c >= 0x4E00 && c < 0xA000);
    }

    private void replace(String grapheme, StringBuilder out) {
        String whole = shortestMatch(grapheme);
        if (whole != null || grapheme.length() == 1) {
            out.append(whole == null ? grapheme : whole);
            return;
        }
        grapheme.codePoints().mapToObj(Character::toString).forEachOrdered(character -> {
            String replacement = shortestMatch(character);
            out.append(replacement == null ? character : replacement);
        });
    }

    private @Nullable String shortestMatch(String key) {
        byte[] bytes = key.getBytes(StandardCharsets.UTF_8);
        if (bytes.length > WHOLE_GRAPHEME_BYTES) {
            return null;
        }
        int at = offset(unit(0));
        for (byte each : bytes) {
            at ^= each & 0xFF;
            int unit = unit(at);
            if (each == 0 || (unit & LABEL) != (each & 0xFF)) {
                return null;
            }
            at ^= offset(unit);
            if ((unit & LEAF) != 0) {
                return replacement(unit(at) & Integer.MAX_VALUE);
            }
        }
        return null;
    }

    private @Nullable String replacement(int start) {
        int end = start;
        while (end < replacements.length && replacements[end] != 0) {
            end++;
        }
        return start > replacements.length
                ? null
                : new String(replacements, start, end - start, StandardCharsets.UTF_8);
    }

    /** Beyond the table nothing matches. */
    private int unit(int at) {
        return at < units.length ? units[at] : 0;
    }

    private static int offset(int unit) {
        return (unit >>> 10) << ((unit & (1 << 9)) >>> 6);
    }
}
