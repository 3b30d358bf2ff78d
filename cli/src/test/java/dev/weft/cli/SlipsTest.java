package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import dev.weft.train.Layer;
import dev.weft.train.Network;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a newcomer types wrongly. Each message names the cause and a way out. */
class SlipsTest {
    @TempDir
    @SuppressWarnings("NullAway.Init") // JUnit sets it.
    static Path folder;

    @BeforeAll
    static void writeFiles() throws IOException {
        Network.of(1, "x", DataType.FLOAT32, new long[] {2}, Layer.dense(2), Layer.dense(2))
                .save(folder.resolve("m.onnx"));
        TensorFiles.writeAll(
                folder.resolve("d.npz"),
                Map.of("x", Tensor.of(new float[] {1, 2, 3, 4}, 2, 2), "target", Tensor.of(new long[] {0, 1})));
        Files.writeString(folder.resolve("text.txt"), "hello");
        Files.writeString(folder.resolve("wide.tc"), "def f() -> (Y) { Y = 1 }", UTF_16);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            rnu @m.onnx                                  | 2 | no command 'rnu'           | run, check
            help run                                     | 2 | no command 'help'          | weft run --help
            run @m.onnx --input x=[[1, 2]]               | 2 | '2]]' is one argument too  | quotes
            run @m.onnx --inptu x=1                      | 2 | --inptu                    | --input
            run @m.onnx --input @d.npz                   | 2 | NAME=VALUE                 | --inputs
            run @m.onnx --input x=@d.npz                 | 1 | --input x                  | --inputs
            run @m.onnx --input x=x.csv                  | 1 | .npy                       | numpy.save
            run @m.onnx --output out.npz                 | 2 | a value of the model       | -o out.npz
            run @m.onnx --output scores                  | 1 | no value                   | are [output]
            run @m.onnx --operator a.B=@                 | 1 | a folder                   | a file in it
            run @text.txt -o @no/o.npz                   | 1 | cannot be written          | no such folder
            run @                                        | 1 | a folder                   | a file in it
            run @text.txt                                | 1 | not an ONNX model          | ends in .tc
            run @wide.tc                                 | 1 | wide.tc:1:1                | not UTF-8
            compile @text.txt -o @text.txt/m.weft        | 1 | cannot be written          | needs a folder
            train @m.onnx --data @text.txt -o @o.onnx    | 1 | not a .npz file            | numpy.savez
            train @m.onnx --data @d.npz -o @o.onnx --grad x          | 2 | Unknown option    | train --help
            train @m.onnx --data @d.npz -o @o.onnx --trace @text.txt | 1 | cannot be written | in the way
            train @m.onnx --data @d.npz -o @o.onnx --batch 1 --lr 1e30 | 1 | step 1, in epoch 1 | lower learning rate
            """)
    void isExplained(String command, int status, String cause, String wayOut) {
        Object[] words = Stream.of(command.split(" ", -1))
                .map(word -> word.replace("@", folder + "/"))
                .toArray();
        weft(words).refused(status, cause, wayOut);
    }

    @Test
    void helpOffersOnlyOptionsThatApply() {
        assertThat(weft("train", "--help").succeeded()).contains("--threads").doesNotContain("--grad", "--function");
    }
}
