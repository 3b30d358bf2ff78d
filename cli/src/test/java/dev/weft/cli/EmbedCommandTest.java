package dev.weft.cli;

import static dev.weft.cli.Messages.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EmbedCommandTest {
    private final InputStream standardInput = System.in;
    private Path folder;

    /** A token's vector is its id twice: 0 for an unknown word, 1 for "a", 3 for "é", 5 for "-". */
    @BeforeEach
    void writeModel(@TempDir Path empty) throws IOException {
        folder = empty;
        var sizes = message(1, message(2, "batch"), 1, message(2, "length"));
        var graph = message(
                1, message(1, "input_ids", 2, "floats", 4, "Cast", 5, message(1, "to", 20, 2, 3, 1)),
                1, message(1, "floats", 2, "one", 4, "Unsqueeze", 5, message(1, "axes", 20, 7, 8, 2)),
                1, message(1, "one", 1, "one", 2, "two", 4, "Concat", 5, message(1, "axis", 20, 2, 3, 2)),
                11, message(1, "input_ids", 2, message(1, message(1, 7, 2, sizes))),
                12, message(1, "two"));
        Files.write(
                folder.resolve("model.onnx"),
                message(1, 6, 7, graph, 8, message(2, 11)).toByteArray());
        Files.writeString(folder.resolve("tokenizer.json"), """
                {"pre_tokenizer": {"type": "BertPreTokenizer"},
                 "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                  "max_input_chars_per_word": 100, "vocab": {"[UNK]": 0, "a": 1, "b": 2, "é": 3, "c": 4, "-": 5}}}
                """);
    }

    @AfterEach
    void restoreStandardInput() {
        System.setIn(standardInput);
    }

    @Test
    void vectorsAreMeansOfLengthOneUnlessAskedOtherwise() throws IOException {
        Files.writeString(
                Files.createDirectory(folder.resolve("1_Pooling")).resolve("config.json"),
                "{\"pooling_mode_cls_token\": true}");
        assertThat(Outcome.weft("embed", folder, "a é", "--threads", 1).succeeded())
                .isEqualTo("[0.70710677,0.70710677]\n");
        assertThat(raw("a é")).isEqualTo("[2.0,2.0]\n");
        assertThat(raw("--pooling=auto", "a é")).isEqualTo("[1.0,1.0]\n");
        assertThat(raw("--pooling=last-token", "--max-length=2", "a é c")).isEqualTo("[3.0,3.0]\n");
    }

    private String raw(String... arguments) {
        Object[] all = new Object[arguments.length + 3];
        System.arraycopy(new Object[] {"embed", folder, "--no-normalize"}, 0, all, 0, 3);
        System.arraycopy(arguments, 0, all, 3, arguments.length);
        return Outcome.weft(all).succeeded();
    }

    @Test
    void onlyWhatIsSpeltLikeAnOptionIsOne() {
        assertThat(raw("- a", "-40", "@a", "-hot a", "--", "-a"))
                .isEqualTo("[3.0,3.0]\n[2.5,2.5]\n[0.5,0.5]\n[2.0,2.0]\n[3.0,3.0]\n");
        Outcome.weft("embed", folder, "--thread", 2).refused(2, "--thread", "put -- before it");
        Outcome.weft("embed", folder, "--pooling=max").refused(2, "last-token");
        Outcome.weft("embed", folder, "--max-length=0").refused(2, "--max-length");
        Outcome.weft("embed", "a text").refused(1, "a text: no such folder");
    }

    @Test
    void eachLineOfStandardInputGetsALine() {
        System.setIn(new ByteArrayInputStream("\uFEFFa\r\n\r\né".getBytes(UTF_8)));
        assertThat(raw()).isEqualTo("[1.0,1.0]\n[0.0,0.0]\n[3.0,3.0]\n");
    }

    @ParameterizedTest
    @CsvSource({"a<b<, true", "a<b, true", "a<b>, false", "a<, false", "a>b<c, false"})
    void aFileWhoseLinesEndInReturnsGetsAWarning(String text, boolean warns) {
        System.setIn(new ByteArrayInputStream(
                text.replace('<', '\r').replace('>', '\n').getBytes(UTF_8)));
        Outcome outcome = Outcome.weft("embed", folder);
        outcome.succeeded();
        assertThat(outcome.err().contains("lone CR")).isEqualTo(warns);
    }

    @Test
    void endlessInputEndsWhenNobodyReads() throws IOException {
        System.setIn(new InputStream() {
            @Override
            public int read() {
                return '\n';
            }

            @Override
            public int read(byte[] into, int offset, int length) {
                into[offset] = '\n';
                return 1;
            }
        });
        Writer closed = Writer.nullWriter();
        closed.close();
        StringWriter err = new StringWriter();
        int status =
                Terminal.run(new Main(), new PrintWriter(closed), new PrintWriter(err), "embed", folder.toString());
        // Terminal complains if the test's own standard output is no pipe.
        assertThat(status == 0 || err.toString().contains("cannot write")).isTrue();
    }
}
