package dev.weft.text.tokenize;

import static dev.weft.text.tokenize.TokenizerFile.showingWords;
import static dev.weft.text.tokenize.TokenizerFile.withModel;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.weft.WeftException;
import dev.weft.text.Tokenizer;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class TokenizerLoadingTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aByteOrderMarkAndCrLfChangeNothing(String charset) throws IOException {
        String json =
                withModel("{type: Unigram, vocab: [['a', -1], ['é', -1]]}").toString();
        Path file = Files.writeString(
                folder.resolve("t.json"), "\uFEFF" + json.replace(",", ",\r\n"), Charset.forName(charset));
        assertThat(Tokenizer.load(file).encode("éa").ids()).containsExactly(1, 0);
    }

    static Stream<Arguments> faults() {
        String bytePairs = "{type: BPE, vocab: {a: 0, b: 1}, %s}";
        return Stream.of(
                arguments("", ":1:1: the file is empty"),
                arguments("{\r\n \"model\": {\r\n  \"vocab\": [[\"a", ":3:16: the file ends too soon"),
                arguments("{\n \"model\": [1,", ":2:14: the file ends too soon"),
                arguments("{\n \"model\" 1}", ":2:10: not JSON"),
                arguments("{} {}", ":1:4: more follows"),
                arguments("\n<!DOCTYPE html>", ":2:1: this is an HTML page"),
                arguments(
                        "version https://git-lfs.github.com/spec/v1\noid sha256:0", ":1:1: this is a Git LFS pointer"),
                arguments("\b\6\22\7pytorch", ": not a tokenizer.json but a binary file"),
                arguments("[".repeat(100_000), "nesting depth"),
                arguments("[]", ": expected an object, but found an array"),
                arguments("{\"do_lower_case\": true}", ": it has no \"model\""),
                arguments(showingWords().with("version", "'2.0'"), ": version: the version \"2.0\" is not supported"),
                arguments(withModel("{type: WordLevel}"), ": model.type: the model \"WordLevel\" is not supported"),
                arguments(withModel("{vocab: {}, unk_token: a}"), "WordLevel, which is not supported"),
                arguments(
                        showingWords().normalizers("{type: NFC}", "{type: Upper}"),
                        ": normalizer.normalizers[1].type: the normalizer \"Upper\" is not"),
                arguments(
                        showingWords().preTokenizers("{type: UnicodeScripts}"),
                        ": pre_tokenizer.type: the pre-tokenizer \"UnicodeScripts\" is not"),
                arguments(
                        showingWords()
                                .preTokenizers("{type: Digits},".repeat(100) + "{type: Digits}", "{type: Digits}"),
                        ": pre_tokenizer: a sequence of more than 100"),
                arguments(
                        showingWords().with("post_processor", "{type: Other}"),
                        ": post_processor.type: the post-processor \"Other\" is not"),
                arguments(
                        showingWords().with("post_processor", TokenizerFile.template("<x>:0", "A:0")),
                        ": post_processor.special_tokens.<x>: expected an object"),
                arguments(
                        showingWords().with("post_processor", TokenizerFile.template("B:0", "A:0")),
                        ": post_processor.single[0].Sequence.id: expected A,"),
                arguments(
                        showingWords().truncation(-1, "OnlyFirst", "Left"),
                        ": truncation.max_length: expected a whole number"),
                arguments(
                        showingWords().truncation(9, "Middle", "Left"),
                        ": truncation.strategy: the strategy \"Middle\""),
                arguments(showingWords().inModel("unk_id", 1), ": model.unk_id: expected an id below 1"),
                arguments(
                        regex("a\\K"),
                        ": normalizer.pattern.Regex: the regular expression \"a\\K\" is not supported: the escape \\K"),
                arguments(regex("(?~a)"), "the group (?~"),
                arguments(regex("a(?i)b|c"), "options such as (?i) after the start"),
                arguments(regex("[a"), "it ends too soon"),
                arguments(regex("\\p{Elvish}"), "Elvish"),
                arguments(
                        showingWords().normalizers("{type: Precompiled, precompiled_charsmap: '/wAAAA=='}"),
                        ": normalizer.precompiled_charsmap: the table is cut short"),
                arguments(
                        showingWords().normalizers("{type: Precompiled, precompiled_charsmap: '?'}"),
                        "expected Base64"),
                arguments(withModel(bytePairs.formatted("merges: [], dropout: 0.1")), ": model.dropout: dropout makes"),
                arguments(
                        withModel(bytePairs.formatted("merges: ['a b']")),
                        ": model.merges[0]: the token \"ab\" is not in"),
                arguments(withModel(bytePairs.formatted("merges: ['a']")), ": model.merges[0]: expected two tokens"),
                arguments(withModel("{type: BPE, vocab: {a: 2000000000}}"), ": model.vocab.a: expected an id below"),
                arguments(
                        withModel("{type: WordPiece, vocab: {}, unk_token: u}"), ": model.unk_token: the token \"u\""));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("faults")
    void aFaultIsNamedWithItsPlace(Object json, String message) {
        assertThatThrownBy(() -> Comparison.load(json))
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith("tokenizer.json:")
                .hasMessageContaining(message);
    }

    @Test
    void aFileThatCannotBeReadIsNamed() throws IOException {
        Path file = folder.resolve("t.json");
        assertThatThrownBy(() -> Tokenizer.load(file)).hasMessageStartingWith(file + ": no such file");
        assertThatThrownBy(() -> Tokenizer.load(folder))
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith(folder + ": ");
        assertThatThrownBy(() -> Tokenizer.load(getClass().getResourceAsStream("absent.json")))
                .hasMessageContaining("getResourceAsStream");
        Files.write(file, new byte[] {'{', '"', (byte) 0xE9, '"'});
        assertThatThrownBy(() -> Tokenizer.load(file))
                .hasMessageStartingWith(file + ":1:")
                .hasMessageContaining("not UTF-8");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"{type: Unigram, vocab: [[a, -1]]}", "{type: BPE, vocab: {a: 0}, merges: [], unk_token: u}"})
    void aMissingUnknownTokenIsAFaultOnlyWhenItIsNeeded(String model) {
        Tokenizer tokenizer = Comparison.load(withModel(model));
        assertThat(tokenizer.encode("aa").ids()).containsExactly(0, 0);
        assertThatThrownBy(() -> tokenizer.encode("ab"))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("model.unk_", "U+0062");
    }

    @Test
    void aRegularExpressionThatExhaustsTheStackIsNamed() {
        Tokenizer tokenizer = Comparison.load(regex("(?:a|bc)+"));
        assertThatThrownBy(() -> tokenizer.encode("abc".repeat(300_000)))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("normalizer.pattern.Regex");
    }

    private static TokenizerFile regex(String source) {
        return showingWords().normalizers(TokenizerFile.replace("Regex", source, ""));
    }
}
