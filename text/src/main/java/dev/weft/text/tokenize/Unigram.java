package dev.weft.text.tokenize;

import java.util.List;

/** SentencePiece's model, as in XLM-R and T5: of all ways to cut a word, takes the one whose scores add up highest. */
final class Unigram implements WordModel {
    /** How far below the worst token an unknown character scores. */
    private static final double UNKNOWN_PENALTY = 10;

    private final Vocabulary vocabulary;
    private final double[] scores;
    private final int unknownId;
    private final String unknownPlace;
    private final double unknownScore;
    private final boolean fallsBackToBytes;

    Unigram(Json json) {
        List<Json> entries = json.get("vocab").list();
        vocabulary = new Vocabulary(json.get("vocab"));
        scores = new double[entries.size()];
        double lowest = Double.POSITIVE_INFINITY;
        for (int id = 0; id < scores.length; id++) {
            scores[id] = entries.get(id).pair().getLast().number();
            lowest = Math.min(lowest, scores[id]);
        }
        unknownScore = lowest - UNKNOWN_PENALTY;
        Json unknown = json.get("unk_id");
        unknownId = unknown.isAbsent() ? Trie.NONE : unknown.id();
        if (unknownId >= scores.length) {
            throw unknown.expected("an id below " + scores.length);
        }
        unknownPlace = unknown.place();
        fallsBackToBytes = json.get("byte_fallback").flag(false);
    }

    @Override
    public Vocabulary vocabulary() {
        return vocabulary;
    }

    @Override
    public void tokenize(String text, int start, int end, Tokens out) {
        int length = end - start;
        Paths paths = new Paths(length);
        Trie trie = vocabulary.trie();
        for (int from = 0, next; from < length; from = next) {
            next = from + Character.charCount(text.codePointAt(start + from));
            boolean known = false;
            for (int to = from + 1, node = Trie.ROOT; to <= length && node != Trie.NONE; to++) {
                node = trie.step(node, text.charAt(start + to - 1));
                int id = trie.value(node);
                if (id != Trie.NONE) {
                    paths.offer(from, to, id, scores[id]);
                    known |= to == next;
                }
            }
            if (!known && paths.offer(from, next, unknownId, unknownScore) && unknownId == Trie.NONE) {
                throw Vocabulary.noTokenFor(text.codePointAt(start + from), unknownPlace);
            }
        }
        paths.reverse();
        for (int from = 0, to; from < length && out.wantsMore(); from = to) {
            to = paths.links[from];
            int id = paths.ids[to];
            if (id != unknownId) {
                out.add(id, vocabulary.text(id));
                continue;
            }
            while (to < length && paths.ids[paths.links[to]] == unknownId) {
                to = paths.links[to];
            }
            addUnknown(text.substring(start + from, start + to), out);
        }
    }

    /** A run of unknown characters is one token, which keeps their spelling. */
    private void addUnknown(String run, Tokens out) {
        int id = vocabulary.id(run);
        int[] bytes = id == Trie.NONE && fallsBackToBytes ? vocabulary.spellInBytes(run) : new int[0];
        for (int each : bytes) {
            out.add(each, vocabulary.text(each));
        }
        if (bytes.length == 0) {
            out.add(id == Trie.NONE ? unknownId : id, run);
        }
    }

    /** For each position in a word, the best way there: its score, its last token, and where that token begins. */
    private static final class Paths {
        final double[] totals;
        final int[] ids;
        /** One more than where the token begins, so that 0 is "not reached"; but see {@link #reverse}. */
        final int[] links;

        Paths(int length) {
            totals = new double[length + 1];
            ids = new int[length + 1];
            links = new int[length + 1];
        }

        /** Of equal ways, the first offered stays. */
        boolean offer(int from, int to, int id, double score) {
            double total = score + totals[from];
            boolean better = links[to] == 0 || total > totals[to];
            if (better) {
                totals[to] = total;
                ids[to] = id;
                links[to] = from + 1;
            }
            return better;
        }

        /** Makes each link on the best path point to where the next token ends. */
        void reverse() {
            for (int at = links.length - 1, after = at; at >= 0; ) {
                int before = links[at] - 1;
                links[at] = after;
                after = at;
                at = before;
            }
        }
    }
}
