package dev.weft.text.tokenize;

import static dev.weft.text.tokenize.TokenizerFile.BYTE_LEVEL;
import static dev.weft.text.tokenize.TokenizerFile.METASPACE;
import static dev.weft.text.tokenize.TokenizerFile.PRECOMPILED;
import static dev.weft.text.tokenize.TokenizerFile.replace;
import static dev.weft.text.tokenize.TokenizerFile.split;
import static dev.weft.text.tokenize.TokenizerFile.template;

/** The components that well-known tokenizers combine, around small generated vocabularies. */
enum Family {
    BERT,
    ROBERTA,
    MODERN_BERT,
    LLAMA_3,
    CLIP,
    XLM_R,
    T5,
    ALBERT,
    DEBERTA_V3,
    LLAMA_2,
    MISTRAL;

    static final String LLAMA_3_WORDS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}"
            + "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";

    TokenizerFile file() {
        String enclosed = template("<s>:0 A:0 </s>:0", "<s>:0 A:0 </s>:0 B:1 </s>:1");
        String begun = template("<s>:0 A:0", "<s>:0 A:0 <s>:1 B:1");
        String words = METASPACE.formatted("always", true);
        TokenizerFile file = switch (this) {
            case BERT ->
                TokenizerFile.wordPiece("##")
                        .normalizers(
                                "{type: BertNormalizer, clean_text: true, handle_chinese_chars: true, lowercase: true}")
                        .preTokenizers("{type: BertPreTokenizer}")
                        .with("post_processor", "{type: BertProcessing, sep: ['</s>', 2], cls: ['<s>', 1]}");
            case ROBERTA ->
                overBytes(false)
                        .preTokenizers(BYTE_LEVEL.formatted(false, true))
                        .with(
                                "post_processor",
                                "{type: RobertaProcessing, sep: ['</s>', 2], cls: ['<s>', 1], trim_offsets: true, add_prefix_space: false}");
            case MODERN_BERT ->
                overBytes(true)
                        .normalizers("{type: NFC}")
                        .preTokenizers(BYTE_LEVEL.formatted(false, true))
                        .added("  ", "normalized")
                        .added("   ", "normalized")
                        .with("post_processor", enclosed);
            case LLAMA_3 ->
                overBytes(true)
                        .inModel("ignore_merges", true)
                        .preTokenizers(split(LLAMA_3_WORDS, "Isolated", false), BYTE_LEVEL.formatted(false, false))
                        .with(
                                "post_processor",
                                "{type: Sequence, processors: [%s, %s]}"
                                        .formatted(BYTE_LEVEL.formatted(true, true), begun));
            case CLIP ->
                TokenizerFile.bytePairs(ByteLevel::spell, "", "</w>", false)
                        .inModel("unk_token", "<unk>")
                        .normalizers("{type: NFC}", replace("Regex", "\\s+", " "), "{type: Lowercase}")
                        .preTokenizers(
                                split("'s|'t|[\\p{L}]+|[\\p{N}]|[^\\s\\p{L}\\p{N}]+", "Removed", true),
                                BYTE_LEVEL.formatted(false, true));
            case XLM_R ->
                TokenizerFile.unigram(false)
                        .normalizers(PRECOMPILED, replace("Regex", " {2,}", " "))
                        .preTokenizers("{type: Metaspace, replacement: '▁', add_prefix_space: true}")
                        .with("post_processor", template("<s>:0 A:0 </s>:0", "<s>:0 A:0 </s>:0 </s>:0 B:0 </s>:0"));
            case T5 ->
                TokenizerFile.unigram(false)
                        .normalizers(
                                PRECOMPILED,
                                "{type: Strip, strip_left: false, strip_right: true}",
                                replace("Regex", " {2,}", "▁"))
                        .preTokenizers(METASPACE.formatted("first", true))
                        .with("post_processor", template("A:0 </s>:0", "A:0 </s>:0 B:0 </s>:0"));
            case ALBERT ->
                TokenizerFile.unigram(false)
                        .normalizers(
                                replace("String", "``", "\""),
                                replace("String", "''", "\""),
                                "{type: NFKD}",
                                "{type: StripAccents}",
                                "{type: Lowercase}",
                                PRECOMPILED)
                        .preTokenizers("{type: WhitespaceSplit}", words)
                        .with("post_processor", enclosed);
            case DEBERTA_V3 ->
                TokenizerFile.unigram(true)
                        .normalizers(
                                "{type: Strip, strip_left: true, strip_right: true}",
                                PRECOMPILED,
                                replace("Regex", " {2,}", " "))
                        .preTokenizers(words)
                        .with("post_processor", enclosed);
            case LLAMA_2 ->
                withByteFallback()
                        .normalizers("{type: Prepend, prepend: '▁'}", replace("String", " ", "▁"))
                        .added("new", "normalized")
                        .with("post_processor", begun);
            case MISTRAL ->
                withByteFallback()
                        .preTokenizers(METASPACE.formatted("first", false))
                        .with("post_processor", begun);
        };
        return file.added("<s>", "special").added("</s>", "special").added("<mask>", "special", "lstrip");
    }

    private static TokenizerFile overBytes(boolean mergesAsPairs) {
        return TokenizerFile.bytePairs(ByteLevel::spell, "", "", mergesAsPairs);
    }

    private static TokenizerFile withByteFallback() {
        return TokenizerFile.bytePairs(text -> text.replace(' ', '▁'), "", "", true)
                .inModel("unk_token", "<unk>")
                .inModel("fuse_unk", true)
                .inModel("byte_fallback", true);
    }
}
