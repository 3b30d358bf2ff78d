package dev.weft.text.tokenize;

/** What the file calls the model: it cuts one word into the tokens of its vocabulary. */
interface WordModel {
    /** Appends the tokens of a word, which is not empty. It may stop once {@code out} wants no more. */
    void tokenize(String text, int start, int end, Tokens out);

    Vocabulary vocabulary();

    static WordModel read(Json json) {
        return switch (json.has("type") ? json.get("type").text() : typeInOldFile(json)) {
            case "WordPiece" -> new WordPiece(json);
            case "BPE" -> new BytePairs(json);
            case "Unigram" -> new Unigram(json);
            default -> throw json.get("type").unsupported("model", "WordPiece, BPE and Unigram");
        };
    }

    private static String typeInOldFile(Json json) {
        if (json.has("merges")) {
            return "BPE";
        }
        if (json.get("vocab").isList()) {
            return "Unigram";
        }
        if (json.has("continuing_subword_prefix")) {
            return "WordPiece";
        }
        throw json.fault("a model with no type, merges, scores or subword prefix is WordLevel, which is not supported");
    }
}
