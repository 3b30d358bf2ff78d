package dev.weft.cli.testdata;

import static java.lang.Float.NaN;
import static java.lang.Float.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ToleranceTest {
    @TempDir
    Path folder;

    private Tolerance read(String json) throws IOException {
        return Tolerance.read(Files.writeString(folder.resolve("data.json"), json));
    }

    private static Tensor vector(float... values) {
        return Tensor.of(values);
    }

    @ParameterizedTest
    @CsvSource({
        "1000.9, 1000, true", "1001.1, 1000, false", "9e-8, 0, true", "2e-7, 0, false", "-0.0, 0, true",
        "NaN, NaN, true", "NaN, 1, false", "1, NaN, false", "Infinity, Infinity, true", "-Infinity, Infinity, false",
        "1, Infinity, false"
    })
    void floats(float actual, float expected, boolean agree) {
        assertThat(Tolerance.DEFAULT
                        .difference(vector(actual), vector(expected))
                        .isEmpty())
                .isEqualTo(agree);
    }

    @Test
    void stringsMustBeEqual() {
        Tensor words = Tensor.of(new String[] {"a", "b"});
        assertThat(Tolerance.DEFAULT.difference(words, words.copy())).isEmpty();
        assertThat(Tolerance.DEFAULT.difference(words, Tensor.of(new String[] {"a", "B"})))
                .hasValue("1 of 2 elements differ; at [1] expected \"B\", but got \"b\"");
    }

    @Test
    void typesShapesAndIntegersAreExact() throws IOException {
        Tolerance loose = read("{\"about\": {\"rtol\": \"x\"}, \"rtol\": 1, \"atol\": 1}");
        assertThat(loose.difference(vector(1), vector(2))).isEmpty();
        assertThat(loose.difference(vector(1), Tensor.of(new double[] {1}))).isPresent();
        assertThat(loose.difference(vector(1), Tensor.scalar(1f))).contains("expected float32[], but got float32[1]");
        assertThat(loose.difference(Tensor.scalar((1L << 60) + 1), Tensor.scalar(1L << 60)))
                .isPresent();
        assertThat(loose.difference(Tensor.of(new int[] {0, 0, 5, 6}, 2, 2), Tensor.of(new int[4], 2, 2)))
                .contains("2 of 4 elements differ; at [1, 0] expected 0, but got 5");
    }

    @Test
    void cosine() throws IOException {
        Tolerance cosine = read("{\"min_cosine\": 0.95}");
        assertThat(cosine.difference(vector(3, 4, NaN), vector(4, 3, NaN))).isEmpty();
        assertThat(cosine.difference(vector(0, 4), vector(3, 4))).contains("the cosine is 0.8, below 0.95");
        assertThat(cosine.difference(vector(0, 0), vector(0, 0))).isEmpty();
        assertThat(cosine.difference(vector(0, 0), vector(3, 4))).isPresent();
        assertThat(cosine.difference(vector(3, POSITIVE_INFINITY), vector(3, 4)))
                .isPresent();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "[]", "{\"rtol\": ", "{\"rtol\": \"1\"}", "{\"atol\": -1}"})
    void aBadFileIsNamed(String json) {
        assertThatThrownBy(() -> read(json)).isInstanceOf(WeftException.class).hasMessageContaining("data.json");
    }
}
