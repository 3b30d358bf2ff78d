package dev.weft.text.tokenize;

/** Cuts normalised text into words. It hands each on as it is found, so that truncation can end the work early. */
interface PreTokenizer {
    /** Cuts a piece, given as to a {@link PieceSink}, and returns whether more are wanted. */
    boolean split(String text, int start, int end, int lead, PieceSink out);

    static PreTokenizer read(Json json) {
        if (json.isAbsent()) {
            return (text, start, end, lead, out) -> out.accept(text, start, end, lead);
        }
        return switch (json.get("type").text()) {
            case "BertPreTokenizer" -> new BertPreTokenizer();
            default -> throw json.get("type").unsupported("pre-tokenizer", "BertPreTokenizer");
        };
    }
}
