package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sequences whose members are plain from the graph, against ONNX Runtime. */
class FixedSequenceTest {
    private static final String PAIR = "e=Exp x; l=SequenceConstruct x e; ";

    /** As PyTorch's dynamo exporter builds a shape: the first trip must not join its empty sequence. */
    private static final String SHAPE = "d=Shape x; e=SequenceEmpty dtype=7; l,y=Loop 3 _ e x body={i:int64[];"
            + " go:bool[]; ones:any; a:any; on=Identity go; c=Equal i 0; s=If c then_branch={f=Identity d}"
            + " else_branch={g=ConcatFromSequence ones axis=0; h=Concat d g axis=0}; r=Reshape a s; b=Sin r;"
            + " more=SequenceInsert ones [1]; return on more b}; return y";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "1 | " + SHAPE,
                "1 | " + PAIR + "j=ConcatFromSequence l axis=-1; y=Neg j",
                "1 | " + PAIR + "k=SequenceInsert l x; j=ConcatFromSequence k axis=-2 new_axis=1; y=Neg j",
                // An insertion elsewhere, and a sequence that something else reads, are left to the host.
                "2 | " + PAIR + "k=SequenceInsert l e 0; j=ConcatFromSequence k axis=0; y=Neg j",
                "2 | " + PAIR + "j=ConcatFromSequence l axis=0; k=SequenceErase l; y=ConcatFromSequence k axis=0;"
                        + " return j y"
            })
    void joiningThemIsDenseWork(int regions, String text) throws IOException, OrtException {
        ModelText written = new ModelText(17, "x:float32[n,m]; " + text);
        Random random = new Random(1);
        try (Model model = Weft.load(written.write(folder))) {
            for (long[] shape : new long[][] {{2, 3}, {5, 1}, {1, 17}}) {
                Tensor x = Runs.random(random, DataType.FLOAT32, shape);
                List<Tensor> actual = List.copyOf(model.run(Map.of("x", x)).values());
                Runs.assertClose(text, actual, Runs.reference(written.bytes(), List.of(x)), 1e-5);
            }
            assertThat(model.compilations()).isEqualTo(regions);
        }
    }
}
