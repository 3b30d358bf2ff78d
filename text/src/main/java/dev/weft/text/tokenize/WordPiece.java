package dev.weft.text.tokenize;

/** BERT's model: takes the longest token again and again, and calls the whole word unknown if that ever fails. */
final class WordPiece implements WordModel {
    private final Vocabulary vocabulary;
    private final int unknownId;
    private final int longestWord;
    /** The trie's node for the prefix, usually ##, of tokens that continue a word. */
    private final int continuation;

    WordPiece(Json json) {
        vocabulary = new Vocabulary(json.get("vocab"));
        unknownId = vocabulary.require(json.get("unk_token").text(), json.get("unk_token"));
        longestWord = json.get("max_input_chars_per_word").count();
        continuation = vocabulary
                .trie()
                .walk(Trie.ROOT, json.get("continuing_subword_prefix").text());
    }

    @Override
    public Vocabulary vocabulary() {
        return vocabulary;
    }

    @Override
    public void tokenize(String text, int start, int end, Tokens out) {
        int before = out.size();
        boolean tooLong = end - start > longestWord && text.codePointCount(start, end) > longestWord;
        if (tooLong || !cover(text, start, end, out)) {
            out.keepFirst(before);
            out.add(unknownId, vocabulary.text(unknownId));
        }
    }

    private boolean cover(String text, int start, int end, Tokens out) {
        Trie trie = vocabulary.trie();
        for (int at = start; at < end; ) {
            int node = at == start ? Trie.ROOT : continuation;
            int id = Trie.NONE;
            for (int i = at; i < end && node != Trie.NONE; i++) {
                node = trie.step(node, text.charAt(i));
                if (trie.value(node) != Trie.NONE) {
                    id = trie.value(node);
                    at = i + 1;
                }
            }
            if (id == Trie.NONE) {
                return false;
            }
            out.add(id, vocabulary.text(id));
        }
        return true;
    }
}
