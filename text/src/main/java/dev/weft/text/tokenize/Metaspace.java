package dev.weft.text.tokenize;

/** SentencePiece's way with spaces: each becomes a visible mark, usually U+2581, that begins a word. */
final class Metaspace implements PreTokenizer {
    private enum Prepend {
        ALWAYS,
        FIRST,
        NEVER
    }

    private final String mark;
    private final Prepend prepend;
    private final PreTokenizer words;

    Metaspace(Json json) {
        int replacement = json.get("replacement").character();
        mark = Character.toString(replacement);
        Json scheme = json.get("prepend_scheme");
        prepend = switch (scheme.text(json.get("add_prefix_space").flag(true) ? "always" : "never")) {
            case "always" -> Prepend.ALWAYS;
            case "first" -> Prepend.FIRST;
            case "never" -> Prepend.NEVER;
            default -> throw scheme.unsupported("scheme", "always, first and never");
        };
        if (prepend != Prepend.NEVER && !json.get("add_prefix_space").flag(true)) {
            throw scheme.expected("\"never\", since add_prefix_space is false");
        }
        words = json.get("split").flag(true)
                ? new Split(Search.character(replacement), Split.Behavior.MERGED_WITH_NEXT)
                : NONE;
    }

    @Override
    public boolean needsLead() {
        return prepend == Prepend.FIRST;
    }

    @Override
    public boolean split(String text, int start, int end, int lead, PieceSink out) {
        String marked = text.substring(start, end).replace(" ", mark);
        boolean wanted = prepend == Prepend.ALWAYS || (prepend == Prepend.FIRST && start < lead);
        String whole = wanted && !marked.startsWith(mark) ? mark.concat(marked) : marked;
        return words.split(whole, 0, whole.length(), start < lead ? lead - end + whole.length() : 0, out);
    }
}
