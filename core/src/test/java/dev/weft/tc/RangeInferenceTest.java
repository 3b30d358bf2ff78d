package dev.weft.tc;

import static dev.weft.tc.Defs.counting;
import static dev.weft.tc.Defs.ints;
import static dev.weft.tc.Defs.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RangeInferenceTest {
    /** X and F count from 1. */
    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            Y(p) +=! X(3*p + t) * F(t)                          ; 20; 4; 30 60 90 120 150 180
            Y(p) = X(2*p)                                       ;  7; 1; 1 3 5 7
            Y(p) = X(p / 3)                                     ;  4; 1; 1 1 1 2 2 2 3 3 3 4 4 4
            Y(p) = X(p) + F(p)                                  ;  5; 3; 2 4 6
            Y(p) = X(N - 1 - p)                                 ;  4; 1; 4 3 2 1
            Y(p) = X(6 - p)                                     ;  4; 1; 0 0 0 4 3 2 1
            Y(p) = X(p + 2)                                     ;  5; 1; 3 4 5
            Y(p) +=! X(p - t) * F(t)                            ;  6; 3; 0 0 10 16 22 28
            Y(p) = 7.0 where exists X(p)                        ;  5; 1; 7 7 7 7 7
            Y(p) = X(p % N) where p in 0:2*N                    ;  3; 1; 1 2 3 1 2 3
            Y(p) +=! (s >= 0 && s < N ? X(s) : 0.0) * F(t) where p in 0:N, t in 0:3, s = p + t - 1; 4; 3; 8 14 20 11
            Y(p) +=! (s >= 0 && s < N ? X(s) : 0.0) * F(t) where p in 0:N, s = p + t - 1; 4; 3; 2 4 6 8
            Y(p) = X((p - 3) / 2)                               ;  2; 1; 0 0 0 1 1 2 2
            Y(p) = X(p / 2 + 1)                                 ;  3; 1; 2 2 3 3
            Y(p) = X((7 - 2*p) / 3)                             ;  2; 1; 0 2 2 1
            Y(p) +=! X(p + t*t) where t in -1:2                 ;  4; 1; 5 8 11
            Y(p) +=! X(p + (t > 0 ? 2 : 0)) where t in 0:2      ;  4; 1; 4 6
            Y(p) +=! X(p + t % 2 + min(t, 0)) where t in 0:4    ;  3; 1; 6 10
            Y(p) +=! X(p + t - t) * F(t)                        ;  2; 2; 3 6
            Y(p) +=! X(k + 2) * k where p in 0:1                ;  3; 1; -4
            Y(p) = X(p) where p in 1:3                          ;  5; 1; 0 2 3
            Y(p) = X(p) where p in 2:2                          ;  1; 1; 0 0
            Y(p) = X(p) where h = X.0 / 2, p in 0:h             ;  5; 1; 1 2
            Y(p) +=! X(p) where k in 0:9                        ;  2; 1; 1 2
            Y(p) = X(p) where exists F(k), k2 in 0:0            ;  2; 3; 1 2
            Y(p) = X(p) where unused = F(p + q)                 ;  3; 1; 1 2 3
            Y(p) = X(p) where used = F(p), exists used          ;  3; 2; 1 2
            Y(p) = p < 9 ? X(p) : F(p)                          ;  3; 2; 1 2
            Y(p) *=! X(p) * F(k)                                ;  2; 0; 1 1
            Y(p) max=! X(p + k) where k in 5:5, p in 0:1        ;  2; 1; -Infinity
            Y(p) +=! X(p + t) * F(t)                            ;  2; 0; 0 0 0
            Y(p) = X(p + 2)                                     ;  0; 1; ''
            Y(p) = X(p) + F(p)                                  ;  3; 0; ''
            Y(p) = X(p)   Y(p) = F(p) * 10                      ;  4; 2; 10 20 3 4
            Y(p) = X(p)   Y(p) = F(p) * 10                      ;  2; 4; 10 20
            Y(p) = X(p)   Y(p) = 9                              ;  2; 1; 9 9
            Y(p) = X(p)   Y(p) += F(k) where p in 1:3           ;  4; 2; 1 5 6 4
            Y(p) = X(p)   Y(p) +=! F(k) where p in 1:3          ;  4; 2; 1 3 3 4
            Y(p) = X(p)   Y(p) min= F(k) + 1                    ;  3; 2; 1 2 2
            Y(p) = X(p)   Y(p) *= Y(p)                          ;  3; 1; 1 4 9
            Y(p) = X(p)   Y(p) += F(k)                          ;  2; 0; 1 2
            Y(p) = X(p)   Y(p) = F(p)                           ;  2; 0; 1 2
            Y(p) = X(p)   T(p) = Y(N - 1 - p)   Y(p) = T(p) - Y(p); 3; 1; 2 0 -2
            T(p) = X(2*p)   Y(p) = p where p in 0:T.0           ;  5; 1; 0 1 2
            Y(p) max= -X(p) * F(k)                              ;  2; 2; -1 -2
            """)
    void infersRangesAndValues(String body, int x, int f, String expected) {
        Tensor y = run("def f(float(N) X, float(K) F) -> (Y) {" + body + "}", counting(x), counting(f));
        double[] values = expected.isEmpty()
                ? new double[0]
                : Arrays.stream(expected.split(" ", -1))
                        .mapToDouble(Double::parseDouble)
                        .toArray();
        assertThat(y.shape()).containsExactly(values.length);
        assertThat(y.toDoubleArray()).containsExactly(values);
    }

    @Test
    void poolingLeavesTheOddRowUnused() {
        Tensor y = run(
                "def f(float(H, W) X) -> (Y) { Y(p, q) max=! X(2*p + u, 2*q + v) where u in 0:2, v in 0:2 }",
                counting(7, 8));
        assertThat(y.shape()).containsExactly(3, 4);
        assertThat(y.toIntArray()).containsExactly(10, 12, 14, 16, 26, 28, 30, 32, 42, 44, 46, 48);
    }

    @Test
    void gatherTakesItsShapeFromKeysAndTable() {
        Tensor y = run(
                "def f(float(R, D) Tab, int32(N) Key) -> (Y) { Y(n, d) = Tab(Key(n), d) }",
                counting(9, 4),
                ints(8, 0, 1, 2, 3, 4));
        assertThat(y.shape()).containsExactly(6, 4);
        assertThat(y.toIntArray()).startsWith(33, 34, 35, 36, 1, 2);
    }

    @Test
    void leftOverConditionMustHold() {
        String source = "def f(float(P) A, float(L) H, float(Q) B) -> (Y) { Y(p, q) = A(p) * H(p + q) * B(q) }";
        assertThat(run(source, counting(3), counting(6), counting(4)).shape()).containsExactly(3, 4);
        assertThatThrownBy(() -> Defs.specialize(source, counting(3), counting(5), counting(4)))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("reaches 5, which is out of bounds for dimension 0 of H, whose extent is 5");
    }

    @Test
    void laterStatementChangesOnlyItsBox() {
        Tensor y = run(
                "def f(float(H, W) X) -> (Y) { Y(p, q) = X(p, q)  Y(p, q) = -Y(p, q) where p in 1:2, q in 1:3 }",
                counting(3, 4));
        assertThat(y.toIntArray()).containsExactly(1, 2, 3, 4, 5, -6, -7, 8, 9, 10, 11, 12);
    }

    @Test
    void scalarsServeAsBoundsStridesAndOffsets() {
        String source = """
                def f(float(N) X, int32 stride, int64 taps, uint8 offset) -> (Y) {
                    Y(p) +=! X(stride * p + t + offset) where t in 0:taps
                }""";
        Tensor offset = Tensor.of(new byte[] {1}, new long[0]).asUnsigned();
        assertThat(run(source, counting(9), Tensor.scalar(3), Tensor.scalar(2L), offset)
                        .toIntArray())
                .containsExactly(5, 11, 17);
    }

    @Test
    void rangeIsExactlyWhatASearchFinds() {
        Random random = new Random(1);
        for (int round = 0; round < 400; round++) {
            int a = random.nextInt(1, 5) * (random.nextBoolean() ? 1 : -1);
            int b = random.nextInt(-3, 4);
            int offset = random.nextInt(-9, 20);
            int divisor = random.nextInt(1, 4);
            int low = random.nextInt(-2, 3);
            int high = low + random.nextInt(1, 4);
            int extent = random.nextInt(1, 12);
            String source = "def f(float(N) X) -> (Y) { Y(p) +=! X((%d*p + %d*t + %d) / %d) where t in %d:%d }"
                    .formatted(a, b, offset, divisor, low, high);
            int[] sums = new int[100];
            int end = 0;
            for (int p = 0; p < sums.length; p++) {
                int base = a * p + offset;
                int[] read = IntStream.range(low, high)
                        .map(t -> Math.floorDiv(base + b * t, divisor))
                        .toArray();
                if (Arrays.stream(read).allMatch(subscript -> subscript >= 0 && subscript < extent)) {
                    sums[p] = Arrays.stream(read).sum() + read.length;
                    end = p + 1;
                }
            }
            if (end == 0) {
                assertThatThrownBy(() -> run(source, counting(extent)), "%s", source)
                        .hasMessageContaining("is empty");
            } else {
                assertThat(run(source, counting(extent)).toIntArray())
                        .as(source)
                        .isEqualTo(Arrays.copyOf(sums, end));
            }
        }
    }
}
