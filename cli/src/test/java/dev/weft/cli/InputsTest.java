package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Port;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InputsTest {
    private final StringWriter notes = new StringWriter();

    private static List<String> summary(Tensor tensor) {
        StringWriter text = new StringWriter();
        TensorSummary.print(new PrintWriter(text), "t", tensor);
        return text.toString().lines().map(String::strip).toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            FLOAT32 | [NaN, -Infinity, -0.0, 0.1]  | float32[4]
            FLOAT64 | 1.0E300                      | float64[]
            INT8    | [[-128, 127]]                | int8[1,2]
            UINT16  | [65535]                      | uint16[1]
            INT64   | [9007199254740993]           | int64[1]
            UINT64  | [18446744073709551615]       | uint64[1]
            FLOAT16 | [65504.0, -Infinity, NaN]    | float16[3]
            INT4    | [-8, 7]                      | int4[2]
            STRING  | [["é\\n", "\\"", ""]]          | string[1,3]
                    | ["a"]                        | string[1]
            BOOL    | [true, false]                | bool[2]
                    | [1, 2]                       | int64[2]
                    | 2.5                          | float32[]
                    | true                         | bool[]
            """)
    void aLiteralPrintsAsItWasWritten(DataType type, String text, String info) {
        assertThat(summary(TensorLiteral.parse(text, type))).containsExactly("t: " + info, text);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            INT8    | 128          | not a value of type int8
            UINT8   | -1           | not a value of type uint8
            INT64   | 1.5          | not a value of type int64
            UINT2   | 4            | not a value of type uint2
            FLOAT16 | 65520        | not a value of type float16
            STRING  | [1]          | not a value of type string
            INT64   | ["1"]        | not a value of type int64
            BOOL    | 2            | not a value of type bool
            FLOAT32 | 1e39         | not a value of type float32
            FLOAT32 | true         | not a value of type float32
            FLOAT32 | [[1],[2,3]]  | item at character 6
            FLOAT32 | [1,[2]]      | ragged
            FLOAT32 | [1,          | JSON
            FLOAT32 | [1] 2        | character 5
            FLOAT32 | [null]       | character 2
            FLOAT32 | ''           | JSON
            FLOAT32 | ids.txt      | .npy
            """)
    void aBadLiteralIsRefused(DataType type, String text, String fragment) {
        assertThatThrownBy(() -> TensorLiteral.parse(text, type))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(fragment);
    }

    @Test
    void literalsMayBeEmptyButNotBottomless() {
        assertThat(summary(TensorLiteral.parse("[[],[]]", DataType.INT32))).containsExactly("t: int32[2,0]");
        assertThatThrownBy(() -> TensorLiteral.parse("[".repeat(100_000), null)).hasMessageContaining("nest");
    }

    @Test
    void aLargeTensorIsCutShort() {
        Tensor counting = Tensor.of(IntStream.range(0, 256).toArray(), 2, 128);
        assertThat(summary(counting))
                .containsExactly(
                        "t: int32[2,128]",
                        "[[0, 1, 2, ..., 125, 126, 127],",
                        "[128, 129, 130, ..., 253, 254, 255]]",
                        "min 0, max 255, mean 127.5");
        assertThat(summary(counting.reshape(2, 2, 2, 2, 2, 2, 2, 2))).contains("[0, 1, 2, ..., 253, 254, 255]");
    }

    @Test
    void madeUpInputsFollowGivenOnesThenSizesThenDefaults() {
        Inputs inputs = new Inputs(
                List.of(
                        new Port("ids", DataType.INT64, List.of("n")),
                        new Port("mask", DataType.INT32, List.of("n", "2")),
                        new Port("x", DataType.FLOAT32, List.of("batch", "m", "k"))),
                Map.of("m", 5L));
        inputs.parse("ids", "[7,8,9]");
        Map<String, Tensor> all = inputs.makeUpMissing(new PrintWriter(notes));
        assertThat(all.toString()).isEqualTo("{ids=int64[3], mask=int32[3,2], x=float32[1,5,128]}");
        assertThat(all.get("mask").toIntArray()).containsOnly(1);
        assertThat(all.get("x").toFloatArray()).doesNotHaveDuplicates();
        assertThat(notes.toString()).contains("assuming --size batch=1 --size k=128");
    }

    @Test
    void narrowAndStringInputsAreConvertedOrMadeUp() {
        Inputs inputs = new Inputs(
                List.of(
                        new Port("given", DataType.BFLOAT16, List.of("1")),
                        new Port("half", DataType.FLOAT16, List.of("2")),
                        new Port("text", DataType.STRING, List.of("100"))),
                Map.of());
        inputs.put("given", Tensor.of(new float[] {257}));
        Map<String, Tensor> all = inputs.makeUpMissing(new PrintWriter(notes));
        assertThat(all).hasToString("{given=bfloat16[1], half=float16[2], text=string[100]}");
        assertThat(all.get("given").getDouble(0)).isEqualTo(256);
        assertThat(summary(all.get("text")).getLast()).isEqualTo("[\"1\", \"1\", \"1\", ..., \"1\", \"1\", \"1\"]");
    }

    @Test
    void defaultSizesShrinkForHighRanks() {
        Inputs inputs = new Inputs(List.of(new Port("x", DataType.BOOL, List.of("a", "b", "c", "d", "e"))), Map.of());
        assertThat(inputs.makeUpMissing(new PrintWriter(notes)).get("x").shape())
                .containsOnly(16);
    }

    @Test
    void anUndeclaredInputIsNotMadeUp() {
        Inputs inputs = new Inputs(List.of(new Port("x", null, null)), Map.of());
        assertThatThrownBy(() -> inputs.makeUpMissing(new PrintWriter(notes))).hasMessageContaining("input x");
    }
}
