package dev.weft.text.tokenize;

import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;

/** GPT-2's pre-tokenizer: cuts words with their leading space, and spells each byte as a printable character. */
final class ByteLevel implements PreTokenizer {
    private static final Pattern WORD =
            Oniguruma.compile("'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+");
    private static final char[] ALPHABET = alphabet();

    private final boolean addsSpace;
    private final PreTokenizer words;

    ByteLevel(Json json) {
        addsSpace = json.get("add_prefix_space").flag(true);
        words = json.get("use_regex").flag(true)
                ? new Split(Search.regex(WORD, json.place()), Split.Behavior.ISOLATED)
                : NONE;
    }

    @Override
    public boolean split(String text, int start, int end, int lead, PieceSink out) {
        if (addsSpace && text.charAt(start) != ' ') {
            String spaced = " ".concat(text.substring(start, end));
            return split(spaced, 0, spaced.length(), start < lead ? lead - start + 1 : 0, out);
        }
        return words.split(text, start, end, lead, (_, from, to, _) -> {
            String word = spell(text.substring(from, to));
            int wordLead = from < lead
                    ? spell(text.substring(from, Math.min(lead, to))).length()
                    : 0;
            return out.accept(word, 0, word.length(), wordLead);
        });
    }

    static String spell(String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        char[] spelled = new char[bytes.length];
        for (int i = 0; i < bytes.length; i++) {
            spelled[i] = ALPHABET[bytes[i] & 0xFF];
        }
        return new String(spelled);
    }

    /** A byte that is visible in Latin-1 stands for itself, and the others take the characters from U+0100 on. */
    private static char[] alphabet() {
        char[] alphabet = new char[256];
        char spare = 0x100;
        for (char b = 0; b < alphabet.length; b++) {
            alphabet[b] = (b > ' ' && b < 0x7F) || (b > 0xA0 && b != 0xAD) ? b : spare++;
        }
        return alphabet;
    }
}
