package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.GraphVerifier;
import dev.weft.onnx.ModelText.Message;
import dev.weft.onnx.operators.OnnxOperator;
import dev.weft.onnx.operators.Operators;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BadModelTest {
    private static final ModelText SOUND = new ModelText(
            13,
            "x:float32[n,6]; s=Shape x; a=Gather s [0]; t=Concat a [2,3] axis=0; r=Reshape x t;"
                    + " p=Transpose r perm=[0,2,1]; c=Slice p [1] [9] [1]; m=MatMul c r; y=Softmax m axis=1");

    @TempDir
    Path folder;

    private static void load(Path file) throws Underdetermined {
        try (OnnxSource source = OnnxSource.open(file)) {
            GraphVerifier.verify(source.build(Pinning.NONE), "import");
        }
    }

    private static void assertRefused(Path file, String... parts) {
        assertThatThrownBy(() -> load(file))
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith(file + ": ")
                .hasMessageContainingAll(parts);
    }

    /** False if it is refused; any other exception fails the test. */
    private boolean loads(byte[] model, String what) throws IOException {
        // Some file systems flush a file that is overwritten, which is slow a thousand times over.
        Path file = folder.resolve("model.onnx");
        Files.deleteIfExists(file);
        try {
            load(Files.write(file, model));
            return true;
        } catch (WeftException | Underdetermined refused) {
            return false;
        } catch (RuntimeException e) {
            throw new AssertionError(what, e);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "13 | a=Neg b; b=Neg a | node 1 \"b\" (Neg): the graph has a cycle",
                "13 | a=Neg a | node 0 \"a\" (Neg): the graph has a cycle",
                "13 | a=Neg q | (Neg): nothing defines its input \"q\"",
                "13 | a=Neg x; return q | nothing defines the output \"q\"",
                "13 | a=Neg x; a=Abs x | (Abs): \"a\" is already defined by node 0",
                "13 | x=Constant value=1 | (Constant): \"x\" is already defined by an input",
                "13 | x:int64[1]; a=Neg x | \"x\" is defined twice",
                "13 | a=Add x | (Add): its input B is missing",
                "13 | a=Neg x x | (Neg): it has 2 inputs",
                "13 | a,b=Neg x | (Neg): it cannot have 2 outputs",
                "13 | a=Concat x x | (Concat): its attribute axis is missing",
                "13 | a=Softmax x axis=1.0 | (Softmax): its attribute axis must be int, not float",
                "13 | a=Softmax x axis=2 | (Softmax): axis 2 is out of range for rank 2",
                "13 | a=Add x 1 | (Add): the types float32 and int64 must be the same",
                "13 | a=Add x [1.0,2.0] | (Add): cannot broadcast: 3 differs from 2; given \"x\" float32[2,3]",
                "6 | a=Add x [1.0,2.0,3.0] | (Add): cannot broadcast without the attribute broadcast",
                "13 | a=MatMul x x | (MatMul): cannot multiply: 3 differs from 2",
                "13 | a=Reshape x [4,-1] | (Reshape): cannot reshape to [4, -1]",
                "13 | a=Reshape x [-1,-1] | (Reshape): cannot reshape to [-1, -1]: entry 1",
                "13 | a=Transpose x perm=[0,0] | (Transpose): perm names axis 0 twice",
                "13 | a=Slice x [0] [1] [0] [0] | (Slice): a step is 0",
                "13 | s=Shape x; a=Gather s 2 | (Gather): index 2 is out of bounds for dimension 0 of s",
                "13 | a=ConstantOfShape [4294967296,4294967296] | (ConstantOfShape): a size does not fit",
                "13 | r=Range 0 9999999 1; s=ReduceMax r; a=ConstantOfShape s | takes more than",
                "13 | a=GatherND x [0,0,0] | (GatherND): an index must have 1 to 2 entries, not 3",
                "13 | a=GatherND x [0] batch_dims=1 | (GatherND): batch_dims 1 must be",
                "13 | a=Pad x [1,1] | (Pad): pads [1, 1] must have 4 entries",
                "13 | a=Pad x [-2,0,-1,0] | (Pad): pads [-2, 0, -1, 0] remove more than axis 0 has",
                "13 | a=Pad x [-2,0,1,0] mode=edge | (Pad): axis 0 has no element",
                "13 | a=Pad x [0,0,0,0] mode=mirror | Pad with mode=mirror, in node 0",
                "13 | a=Einsum x equation=ij,jk | (Einsum): the equation has 2 terms for 1 inputs",
                "13 | a=Einsum x equation=ijk... | does not fit rank 2",
                "13 | a=Einsum x equation=i.j | may hold only letters and one ellipsis",
                "13 | a=Einsum x equation=ij->ii | must have distinct letters",
                "13 | a=Einsum x equation=ij->k | must have distinct letters",
                "13 | a=Einsum x equation=ii | (Einsum): cannot take a diagonal: 2 differs from 3",
                "13 | a=OneHot x -1 [0,1] | (OneHot): depth -1 is negative",
                "13 | a=OneHot x 2 [0,1,2] | (OneHot): cannot take values as off and on",
                "13 | a=Gelu x | operator Gelu in opset 13, in node 0",
                "99 | a=Neg x | opset 99",
            })
    void aFaultNamesTheFileAndNode(int opset, String nodes, String message) throws IOException {
        assertRefused(new ModelText(opset, "x:float32[2,3];" + nodes).write(folder), message);
    }

    @Test
    void oneMessageListsAllThatIsMissing() throws IOException {
        String text = "x:float32[2]; h:complex64[2]; a=Mystery x; b=Mystery a; c=org.example.Relu b; d=Cast c to=14;"
                + " e=Relu x shade=1; f=Gelu x approximate=rough";
        Path file = new ModelText(20, text).write(folder);
        assertThatThrownBy(() -> OnnxSource.open(file)).hasMessage(file + """
                : the model uses what is not supported:
                  Cast with to=complex64, in node 3 "d" (Cast)
                  Gelu with approximate=rough, in node 5 "f" (Gelu)
                  Relu with attribute shade, in node 4 "e" (Relu)
                  element type complex64, in input "h"
                  operator Mystery, in node 0 "a" (Mystery)
                  operator org.example.Relu, in node 2 "c" (Relu)""");
    }

    @Test
    void aTensorMayNotDeclareMoreThanItHas() throws IOException {
        Message tensor = new Message().add(1, 1L << 40).add(2, 1).add(8, "w").add(9, new byte[4096]);
        ModelText initializer = new ModelText(13, "y=Neg w");
        initializer.graph.add(5, tensor);
        assertRefused(initializer.write(folder), "tensor \"w\"", "but has 4096");

        ModelText constant = new ModelText(13, "y=Neg w");
        Message value = new Message().add(1, "value").add(20, 4).add(5, tensor);
        constant.graph.add(1, new Message().add(2, "w").add(4, "Constant").add(5, value));
        assertRefused(constant.write(folder), "node 1 (Constant)", "but has 4096");
    }

    @Test
    void whatIsNoModelIsRefused() throws IOException {
        assertRefused(folder.resolve("absent.onnx"), "no such file");
        assertRefused(folder, "not a regular file");
        assertRefused(Files.writeString(folder.resolve("empty.onnx"), ""), "the file is empty");
        assertRefused(
                Files.writeString(folder.resolve("clone.onnx"), "version https://git-lfs.github.com/spec/v1\n"),
                "git lfs pull");
        assertRefused(Files.writeString(folder.resolve("page.onnx"), "<html>Not found</html>"), "not an ONNX model");
    }

    @Test
    void everyTruncationIsRefused() throws Exception {
        load(SOUND.write(folder));
        byte[] whole = SOUND.bytes();
        for (int length = 1; length < whole.length; length++) {
            assertThat(loads(Arrays.copyOf(whole, length), "length " + length)).isFalse();
        }
    }

    @Test
    void damagedBytesNeverBreakAnInvariant() throws IOException {
        Random random = new Random(1);
        int refused = 0;
        for (int trial = 0; trial < 2000; trial++) {
            byte[] bytes = SOUND.bytes();
            bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(trial % 2 == 0 ? 256 : 12);
            refused += loads(bytes, "trial " + trial) ? 0 : 1;
        }
        assertThat(refused).isBetween(1000, 1999);
    }

    @Test
    void arbitraryArgumentsNeverBreakAnInvariant() throws IOException {
        Random random = new Random(1);
        String inputs = "f:float32[n,3]; d:float64[2,0,1]; i:int64[3]; u:uint8[]; b:bool[3,n]; s=Shape f; y=";
        String[] tensors = "f f f d i u b s 0 -1 2.0 [] [1] [0,-1] [2,3] [-9223372036854775808] [0.5] _".split(" ", -1);
        String[] numbers = "0 1 1 -1 2 7 -9223372036854775808".split(" ", -1);
        int loaded = 0;
        for (String name : Operators.all().keySet()) {
            OnnxOperator operator = Objects.requireNonNull(Operators.named(name));
            String[] versions = operator.signatures().split(" (?=\\d+:)", -1);
            for (int trial = 0; trial < 40; trial++) {
                String[] words = versions[trial % versions.length].split(":? ", -1);
                StringBuilder text = new StringBuilder(inputs + name);
                for (String word : Arrays.copyOfRange(words, 1, words.length)) {
                    String number = numbers[random.nextInt(numbers.length)];
                    if (word.matches("\\w+[?*]?")) {
                        for (int count = word.endsWith("*") ? 2 : 1; count > 0; count--) {
                            text.append(' ').append(tensors[random.nextInt(tensors.length)]);
                        }
                    } else if (word.contains("=int") && (word.endsWith("!") || random.nextBoolean())) {
                        text.append(' ').append(word, 0, word.indexOf('=') + 1);
                        text.append(word.contains("=ints") ? "[" + number + "]" : number);
                    }
                }
                byte[] model = new ModelText(Integer.parseInt(words[0]), text.toString()).bytes();
                loaded += loads(model, words[0] + ": " + text) ? 1 : 0;
            }
        }
        assertThat(loaded).isGreaterThan(500);
    }
}
