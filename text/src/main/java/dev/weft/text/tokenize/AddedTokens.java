package dev.weft.text.tokenize;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Finds tokens such as [MASK] that bypass the model: the leftmost first, and there the longest. */
final class AddedTokens {
    record Token(
            int id, String content, boolean singleWord, boolean stripsLeft, boolean stripsRight, boolean normalized) {}

    private final List<Token> tokens = new ArrayList<>();
    private final Trie trie = new Trie();
    private final BitSet initials = new BitSet();

    /** Looks for each token as {@code spelling} writes it. */
    AddedTokens(List<Token> wanted, UnaryOperator<String> spelling) {
        for (Token token : wanted) {
            String pattern = spelling.apply(token.content());
            if (!pattern.isEmpty() && trie.get(pattern) == Trie.NONE) {
                trie.put(pattern, tokens.size());
                tokens.add(token);
                initials.set(pattern.charAt(0));
            }
        }
    }

    /** Like Hugging Face, ignores the ids in the list: a token has the model's id, or else the next free one. */
    static List<Token> read(Json json, Vocabulary vocabulary) {
        Map<String, Token> byContent = new LinkedHashMap<>();
        int nextId = vocabulary.size();
        for (Json entry : json.isAbsent() ? List.<Json>of() : json.list()) {
            String content = entry.get("content").text();
            if (content.isEmpty()) {
                continue;
            }
            Token earlier = byContent.get(content);
            int id = earlier == null ? vocabulary.id(content) : earlier.id();
            byContent.put(
                    content,
                    new Token(
                            id == Trie.NONE ? nextId++ : id,
                            content,
                            entry.get("single_word").flag(false),
                            entry.get("lstrip").flag(false),
                            entry.get("rstrip").flag(false),
                            entry.get("normalized").flag(!entry.get("special").flag(false))));
        }
        return List.copyOf(byContent.values());
    }

    /** Appends the tokens that it finds to {@code out} and hands the text between them to {@code rest}. */
    boolean split(String text, int lead, Tokens out, PieceSink rest) {
        int done = 0;
        int spacesEnd = 0;
        for (int at = tokens.isEmpty() ? text.length() : 0; at < text.length(); ) {
            int start = at++;
            if (!initials.get(text.charAt(start))) {
                continue;
            }
            Token token = null;
            for (int i = start, node = Trie.ROOT; i < text.length() && node != Trie.NONE; i++) {
                node = trie.step(node, text.charAt(i));
                if (trie.value(node) != Trie.NONE) {
                    token = tokens.get(trie.value(node));
                    at = i + 1;
                }
            }
            if (token == null || (token.singleWord() && touchesWord(text, start, at))) {
                continue;
            }
            if (token.stripsLeft()) {
                start = Math.max(start, done);
                while (start > done && Unicode.isSpace(text.charAt(start - 1))) {
                    start--;
                }
            }
            if (token.stripsRight()) {
                // The search goes on inside these spaces, so a run of them is measured only once.
                spacesEnd = Math.max(spacesEnd, at);
                while (spacesEnd < text.length() && Unicode.isSpace(text.charAt(spacesEnd))) {
                    spacesEnd++;
                }
            }
            if (done < start && !rest.accept(text, done, start, lead)) {
                return false;
            }
            done = token.stripsRight() ? spacesEnd : at;
            if (start < done) {
                out.add(token.id(), text.substring(start, done));
            }
            if (!out.wantsMore()) {
                return false;
            }
        }
        return done == text.length() || rest.accept(text, done, text.length(), lead);
    }

    private static boolean touchesWord(String text, int start, int end) {
        return (start > 0 && Unicode.isWord(text.codePointBefore(start)))
                || (end < text.length() && Unicode.isWord(text.codePointAt(end)));
    }
}
