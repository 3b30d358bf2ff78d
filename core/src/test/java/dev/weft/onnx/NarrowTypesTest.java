package dev.weft.onnx;

import static dev.weft.tensor.DataType.FLOAT16;
import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Kernels convert by arithmetic on bits. {@link Tensor#to} does it another way, and is their oracle here. */
class NarrowTypesTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource(names = "B?FLOAT(16|8E[45].*|4.*)", mode = EnumSource.Mode.MATCH_ALL)
    void everyCodeIsReadAndEveryTieIsRounded(DataType type) throws IOException {
        Tensor codes = codes(type);
        Tensor wide = aroundTies(codes);
        Tensor x = wide.to(FLOAT32);
        String to = " saturate=0 to=" + ElementTypes.code(type);
        String text = "codes:" + type + "[n]; x:float32[m]; wide:float64[m]; read=Cast codes to=1; stored=Cast x" + to
                + "; pair=Cast stored to=1; once=Cast wide" + to + "; return read stored pair once";
        assertGives(
                new ModelText(23, text),
                Map.of("codes", codes, "x", x, "wide", wide),
                codes.to(FLOAT32),
                x.to(type),
                x.to(type).to(FLOAT32),
                wide.to(type));
    }

    @Test
    void theOracleAgreesWithJavasFloat16() {
        float[] values = aroundTies(codes(FLOAT16)).toFloatArray();
        float[] expected = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            expected[i] = Float.float16ToFloat(Float.floatToFloat16(values[i]));
        }
        assertThat(Arrays.mismatch(Tensor.of(values).to(FLOAT16).toFloatArray(), expected))
                .isEqualTo(-1);
    }

    @ParameterizedTest
    @CsvSource({
        "FLOAT16, 2049 65520 1e-8, 2048 Infinity 0",
        "BFLOAT16, 257 259 -1.001, 256 260 -1",
        "FLOAT8E4M3FN, 17 1000 -1000, 16 448 -448",
        "FLOAT8E5M2, 9 1e6 -11, 8 57344 -12",
        "FLOAT4E2M1, 2.5 100 -0.8, 2 6 -1",
        "INT4, 7 8 -9, 7 -8 7",
        "UINT4, 15 16 17, 15 0 1",
        "INT2, 1 2 -3, 1 -2 1",
        "UINT2, 3 4 5, 3 0 1",
        "INT32, 1.75 -1.75 0.5, 1 -1 0",
        "BOOL, 0 -3 0.5, 0 1 1",
    })
    void aPairOfCastsIsKeptForInputsAndConstants(DataType type, String given, String expected) throws IOException {
        String to = " to=" + ElementTypes.code(type);
        String text = "x:float32[n]; a=Cast x" + to + "; b=Cast c" + to + "; y=Cast a to=1; z=Cast b to=1; return y z";
        Tensor x = floats(given);
        assertGives(new ModelText(25, text).with("c", x), Map.of("x", x), floats(expected), floats(expected));
    }

    @Test
    void aComputedValueIsRoundedWhereItIsCast() throws IOException {
        ModelText model = new ModelText(21, "x:float16[n]; s=Add x one; y=Cast s to=1; return s y")
                .with("one", Tensor.scalar(1f).to(FLOAT16));
        Tensor sums = floats("2048 2052 Infinity");
        assertGives(model, Map.of("x", floats("2048 2050 Infinity").to(FLOAT16)), sums.to(FLOAT16), sums);
    }

    /** The larger weight stays narrow until it is packed, and the smaller is widened as it is read. */
    @ParameterizedTest
    @CsvSource({"FLOAT16, 130", "FLOAT16, 5", "BFLOAT16, 130", "BFLOAT16, 5"})
    void productsAreSummedInFloat32(DataType type, int side) throws IOException {
        Random random = new Random(side);
        long[] x = random.longs(3L * side, -99, 100).toArray();
        long[] w = random.longs((long) side * side, -99, 100).toArray();
        long[] sums = new long[x.length];
        Arrays.setAll(
                sums,
                at -> IntStream.range(0, side)
                        .mapToLong(k -> x[at / side * side + k] * w[k * side + at % side])
                        .sum());
        ModelText model = new ModelText(21, "x:" + type + "[n," + side + "]; y=MatMul x w")
                .with("w", Tensor.of(w, side, side).to(type));
        assertGives(
                model,
                Map.of("x", Tensor.of(x, 3, side).to(type)),
                Tensor.of(sums, 3, side).to(type));
    }

    private void assertGives(ModelText text, Map<String, Tensor> inputs, Tensor... expected) throws IOException {
        Path file = text.write(folder);
        for (Options options : Comparison.targets()) {
            try (Model model = Weft.load(file, options)) {
                List<Tensor> actual = List.copyOf(model.run(inputs).values());
                assertThat(actual).hasSameSizeAs(expected);
                for (int output = 0; output < expected.length; output++) {
                    assertThat(actual.get(output).info()).isEqualTo(expected[output].info());
                    assertThat(Arrays.mismatch(actual.get(output).toDoubleArray(), expected[output].toDoubleArray()))
                            .as("the first wrong element of output %d, %s", output, options)
                            .isEqualTo(-1);
                }
            }
        }
    }

    private static Tensor codes(DataType type) {
        return Tensor.of(IntStream.range(0, 1 << type.bits()).toArray())
                .to(type.bytes() == 2 ? DataType.UINT16 : DataType.UINT8)
                .reinterpret(type);
    }

    /** Each finite value, the tie above it, and that tie's neighbours in float32 and in float64, with both signs. */
    private static Tensor aroundTies(Tensor codes) {
        double[] values = Arrays.stream(codes.toDoubleArray())
                .filter(value -> value >= 0 && Double.isFinite(value))
                .map(Math::abs)
                .distinct()
                .sorted()
                .toArray();
        return Tensor.of(IntStream.range(0, values.length)
                .boxed()
                .flatMapToDouble(i -> {
                    double step = i + 1 < values.length ? values[i + 1] - values[i] : values[i] - values[i - 1];
                    double tie = values[i] + step / 2;
                    float single = (float) tie;
                    return DoubleStream.of(
                            values[i], tie, Math.nextUp(single), Math.nextDown(single), Math.nextUp(tie));
                })
                .flatMap(value -> DoubleStream.of(value, -value))
                .toArray());
    }

    private static Tensor floats(String words) {
        return Tensor.of(Arrays.stream(words.split(" ", -1))
                        .mapToDouble(Double::parseDouble)
                        .toArray())
                .to(FLOAT32);
    }
}
