package dev.weft.text.tokenize;

import dev.weft.text.tokenize.Split.Behavior;
import java.util.List;

/** Cuts normalised text into words. It hands each on as it is found, so that truncation can end the work early. */
interface PreTokenizer {
    PreTokenizer NONE = (text, start, end, lead, out) -> out.accept(text, start, end, lead);

    /** Cuts a piece, given as to a {@link PieceSink}, and returns whether more are wanted. */
    boolean split(String text, int start, int end, int lead, PieceSink out);

    /** Whether {@code lead} matters. It is otherwise not worked out. */
    default boolean needsLead() {
        return false;
    }

    static PreTokenizer read(Json json) {
        if (json.isAbsent()) {
            return NONE;
        }
        PreTokenizer atSpaces = new Split(Search.characters(Unicode::isSpace), Behavior.REMOVED);
        return switch (json.get("type").text()) {
            case "BertPreTokenizer" -> new BertPreTokenizer();
            case "ByteLevel" -> new ByteLevel(json);
            case "Metaspace" -> new Metaspace(json);
            case "WhitespaceSplit" -> atSpaces;
            case "Whitespace" ->
                new Chain(atSpaces, new Split(Search.characters(Unicode::isWord), Behavior.CONTIGUOUS));
            case "Split" ->
                new Split(
                        Search.read(json.get("pattern")),
                        Behavior.read(json.get("behavior")),
                        json.get("invert").flag(false));
            case "Punctuation" ->
                new Split(Search.characters(Unicode::isPunctuation), Behavior.read(json.get("behavior")));
            case "Digits" ->
                new Split(
                        Search.characters(Unicode::isNumber),
                        json.get("individual_digits").flag(false) ? Behavior.ISOLATED : Behavior.CONTIGUOUS);
            case "CharDelimiterSplit" ->
                new Split(Search.character(json.get("delimiter").character()), Behavior.REMOVED);
            case "Sequence" -> {
                List<Json> steps = json.get("pretokenizers").list();
                PreTokenizer chain = steps.stream()
                        .map(PreTokenizer::read)
                        .reduce(Chain::new)
                        .orElse(NONE);
                if (chain instanceof Chain whole && whole.length > Chain.LONGEST) {
                    throw json.fault("a sequence of more than " + Chain.LONGEST + " steps is not supported");
                }
                yield chain;
            }
            default ->
                throw json.get("type")
                        .unsupported(
                                "pre-tokenizer",
                                "BertPreTokenizer, ByteLevel, Metaspace, Whitespace, WhitespaceSplit, Split, Punctuation,"
                                        + " Digits, CharDelimiterSplit and Sequence");
        };
    }

    /** The second cuts each piece of the first. */
    final class Chain implements PreTokenizer {
        /** Each step takes a few frames of the stack. */
        private static final int LONGEST = 100;

        private final PreTokenizer first;
        private final PreTokenizer second;
        private final int length;

        private Chain(PreTokenizer first, PreTokenizer second) {
            this.first = first;
            this.second = second;
            length = (first instanceof Chain chain ? chain.length : 1)
                    + (second instanceof Chain chain ? chain.length : 1);
        }

        @Override
        public boolean split(String text, int start, int end, int lead, PieceSink out) {
            return first.split(
                    text,
                    start,
                    end,
                    lead,
                    (piece, from, to, pieceLead) -> second.split(piece, from, to, pieceLead, out));
        }

        @Override
        public boolean needsLead() {
            return first.needsLead() || second.needsLead();
        }
    }
}
