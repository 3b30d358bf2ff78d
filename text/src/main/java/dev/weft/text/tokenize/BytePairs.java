package dev.weft.text.tokenize;

import org.jspecify.annotations.Nullable;

/** BPE, the model of GPT, RoBERTa and Llama: makes a token of each character, and has {@link Merger} join them. */
final class BytePairs implements WordModel {
    private final Vocabulary vocabulary;
    private final Merges merges;
    private final String prefix;
    private final String suffix;
    /** Without one, unknown characters are dropped. */
    private final int unknownId;

    /** Where the file names an unknown token that is not in its vocabulary. */
    private final @Nullable String missingUnknown;

    private final boolean fusesUnknowns;
    private final boolean fallsBackToBytes;
    private final boolean prefersWholeWords;

    BytePairs(Json json) {
        if (json.has("dropout") && json.get("dropout").number() != 0) {
            throw json.get("dropout").fault("dropout makes the tokens random and is not supported; set it to null");
        }
        vocabulary = new Vocabulary(json.get("vocab"));
        prefix = json.get("continuing_subword_prefix").text("");
        suffix = json.get("end_of_word_suffix").text("");
        merges = new Merges(json.get("merges"), vocabulary, prefix);
        // Byte-level files may name an unknown token that they neither have nor need.
        unknownId = json.has("unk_token") ? vocabulary.id(json.get("unk_token").text()) : Trie.NONE;
        missingUnknown = json.has("unk_token") && unknownId == Trie.NONE
                ? json.get("unk_token").place()
                : null;
        fusesUnknowns = json.get("fuse_unk").flag(false);
        fallsBackToBytes = json.get("byte_fallback").flag(false);
        prefersWholeWords = json.get("ignore_merges").flag(false);
    }

    @Override
    public Vocabulary vocabulary() {
        return vocabulary;
    }

    @Override
    public void tokenize(String text, int start, int end, Tokens out) {
        Trie trie = vocabulary.trie();
        int whole = prefersWholeWords ? trie.value(trie.walk(Trie.ROOT, text, start, end)) : Trie.NONE;
        if (whole != Trie.NONE) {
            out.add(whole, vocabulary.text(whole));
            return;
        }
        Merger merger = new Merger(merges, vocabulary, out);
        // As in Hugging Face, an unknown token waits for the next known character, even past tokens for bytes.
        boolean unknownWaits = false;
        for (int at = start, next; at < end; at = next) {
            next = at + Character.charCount(text.codePointAt(at));
            String before = at == start ? "" : prefix;
            String after = next == end ? suffix : "";
            int id = trie.value(trie.walk(trie.walk(trie.walk(Trie.ROOT, before), text, at, next), after));
            if (id != Trie.NONE) {
                if (unknownWaits) {
                    merger.add(unknownId);
                    unknownWaits = false;
                }
                merger.add(id);
            } else if (!addBytes(before + text.substring(at, next) + after, merger)) {
                if (missingUnknown != null) {
                    throw Vocabulary.noTokenFor(text.codePointAt(at), missingUnknown);
                }
                if (unknownWaits && !fusesUnknowns) {
                    merger.add(unknownId);
                }
                unknownWaits = unknownId != Trie.NONE;
            }
            if (!out.wantsMore()) {
                return;
            }
        }
        if (unknownWaits) {
            merger.add(unknownId);
        }
        merger.finish();
    }

    private boolean addBytes(String symbol, Merger merger) {
        if (!fallsBackToBytes) {
            return false;
        }
        int[] ids = vocabulary.spellInBytes(symbol);
        for (int id : ids) {
            merger.add(id);
        }
        return ids.length > 0;
    }
}
