package dev.weft.text.tokenize;

import java.util.List;

/**
 * Places where a long text can be cut off so that the tokens before them stay the same, which spares normalising what
 * truncation would drop. Such a place is a space between two pairs of ASCII letters, provided that the normaliser leaves
 * those in place and looks no further, that no added token spans the space, and that the first pre-tokenizer ends a word
 * there. Only the last token's spelling can differ, if it is an added one that would have swallowed the space.
 */
final class SafeCuts {
    private static final String LETTERS = "abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ";

    private SafeCuts() {}

    /** Whether a file, whose components have all been read without fault, meets those conditions. */
    static boolean existIn(Json file, Normalizer normalizer, List<AddedTokens.Token> added) {
        return keepsCuts(file.get("normalizer"))
                && endsWordsAtSpaces(file.get("pre_tokenizer"))
                && added.stream()
                        .map(token -> token.normalized() ? normalizer.apply(token.content()) : token.content())
                        .noneMatch(pattern -> pattern.stripLeading().contains(" "));
    }

    /** The first such place from an index of at least 2 on, or else the text's end. */
    static int next(String text, int from) {
        for (int at = text.indexOf(' ', from); at >= 0 && at + 2 < text.length(); at = text.indexOf(' ', at + 1)) {
            if (twoLetters(text, at - 2) && twoLetters(text, at + 1)) {
                return at;
            }
        }
        return text.length();
    }

    private static boolean twoLetters(String text, int at) {
        return Unicode.isAsciiLetter(text.charAt(at)) && Unicode.isAsciiLetter(text.charAt(at + 1));
    }

    private static boolean keepsCuts(Json json) {
        return json.isAbsent()
                || switch (Normalizer.type(json)) {
                    case "BertNormalizer",
                            "NFC",
                            "NFD",
                            "NFKC",
                            "NFKD",
                            "Lowercase",
                            "Strip",
                            "StripAccents",
                            "Prepend",
                            "Nmt" -> true;
                    case "Precompiled" -> Normalizer.read(json).apply(LETTERS).equalsIgnoreCase(LETTERS);
                    case "Replace" -> {
                        String literal = json.get("pattern").get("String").text("");
                        yield literal.isEmpty()
                                ? json.get("pattern").get("Regex").text("").equals(" {2,}")
                                : literal.chars().allMatch(c -> LETTERS.indexOf(c) < 0);
                    }
                    case "Sequence" -> json.get("normalizers").list().stream().allMatch(SafeCuts::keepsCuts);
                    default -> false;
                };
    }

    private static boolean endsWordsAtSpaces(Json json) {
        return !json.isAbsent()
                && switch (json.get("type").text()) {
                    case "BertPreTokenizer", "Whitespace", "WhitespaceSplit" -> true;
                    case "Metaspace" ->
                        json.get("split").flag(true)
                                && !Unicode.isAsciiLetter(
                                        json.get("replacement").character());
                    case "ByteLevel" -> json.get("use_regex").flag(true);
                    case "Sequence" ->
                        json.get("pretokenizers").list().stream().limit(1).anyMatch(SafeCuts::endsWordsAtSpaces);
                    default -> false;
                };
    }
}
