package dev.weft.tc;

import static dev.weft.tc.Defs.counting;
import static dev.weft.tc.Defs.graph;
import static dev.weft.tc.Defs.ints;
import static dev.weft.tc.Defs.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.Op;
import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LoweringTest {
    private static String vector(String body) {
        return "def f(float(N) X) -> (Y) { " + body + " }";
    }

    private static Op.Comprehension last(Graph graph) {
        return (Op.Comprehension) graph.nodes().getLast().op();
    }

    @Test
    void productIsOnePlainComprehension() {
        Graph graph = graph(
                "def f(float(M, K) A, float(K, N) B) -> (Y) { Y(m, n) +=! A(m, k) * B(k, n) }",
                counting(2, 3),
                counting(3, 4));
        Expr a = Expr.read(DataType.FLOAT32, 0, List.of(Formula.index(0), Formula.index(2)));
        Expr b = Expr.read(DataType.FLOAT32, 1, List.of(Formula.index(2), Formula.index(1)));
        assertThat(graph.nodes()).hasSize(3);
        assertThat(last(graph)).isEqualTo(new Op.Comprehension(Formula.listOf(3), Reducer.SUM, a.times(b)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Y(p) +=! s >= 0 && s < N ? X(s) : 0.0 where p in 0:N, t in 0:3, s = p + t - 1",
                "Y(p) +=! s < 0 || s > N - 1 ? 0.0 : X(s) where p in 0:N, t in -1:2, s = p + t",
                "Y(p) = p > 0 && X(p - 1) > 2 where p in 0:N",
                "Y(p) = X(min(max(p - 2, 0), N - 1)) where p in 0:N + 4",
                "Y(p) = X((p - 3) % N) + X(p / 2) where p in 0:2*N",
                "Y(p) = X(int64(6) - 2 * p)",
                "Y(p) = X(p)  Y(p) += X(p) where p in 2:4"
            })
    void provedReadsHaveNoCheck(String body) {
        assertThat(Expressions.parts(last(graph(vector(body), counting(5))).body()))
                .noneMatch(Expr.Checked.class::isInstance);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            Y(p) = X(p) where p in 0:a                 ; true
            Y(p) = X(a * p)                            ; true
            Y(p) = X(p / a) where p in 0:2             ; true
            Y(p) = X(p + a)                            ; true
            Y(p) = X(p + a) where p in 0:2             ; false
            Y(p) = X(p) * a                            ; false
            Y(p) = X(p) + X(a)                         ; false
            Y(p) = X(p) + X((p + a) % N)               ; false
            Y(p) = X(a * p + int32(X(p)))              ; false
            """)
    void onlyScalarsThatShapeTheLoopsArePinned(String body, boolean pinned) {
        assertThat(Defs.parse("def f(float(N) X, int32 a) -> (Y) {" + body + "}")
                        .pinnedInputs())
                .isEqualTo(pinned ? List.of(1) : List.of());
    }

    /** Each step uses the last one twice, so as a tree the result has 2^60 parts. */
    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            $ + $ - $               ; 0 1 2
            $ * $                   ; 0 1 0
            min($, 5) + $ % 1       ; 0 1 2
            ($ + 1) / 2 + $ / 2     ; 0 1 2
            p < # ? $ : $ + 0 * K($); 0 1 2
            K($) < 9 ? K($) : $     ; 0 1 2
            """)
    void letChainsStayShared(String step, String expected) {
        StringBuilder source = new StringBuilder("def f(int32(N) K) -> (Y) { Y(p) = K(v60) where p in 0:N, v0 = p");
        for (int link = 1; link <= 60; link++) {
            source.append(
                    ", v" + link + " = " + step.replace("$", "v" + (link - 1)).replace("#", "" + link));
        }
        assertThat(run(source + " }", ints(0, 1, 2)).toIntArray())
                .containsExactly(Arrays.stream(expected.split(" ", -1))
                        .mapToInt(Integer::parseInt)
                        .toArray());
    }

    @Test
    void longChainsWorkUpToTheLimit() {
        assertThat(run(vector("Y(p) = X(p)" + " + X(p)".repeat(389)), counting(2))
                        .toIntArray())
                .containsExactly(390, 780);
        assertThat(run(vector("Y(p) = " + "(".repeat(190) + "X(p)" + ")".repeat(190)), counting(2))
                        .toIntArray())
                .containsExactly(1, 2);
    }

    @Test
    void excessIsRefusedWithoutExhaustingTheStack() {
        int many = 50_000;
        StringBuilder lets = new StringBuilder("Y = 1 where v0 = 1");
        StringBuilder gathers = new StringBuilder("T(p, q) = 0 where p in 0:1, q in 0:1  Y = 1 where v0 = 0");
        StringBuilder indices = new StringBuilder("Y = 1 where exists 0");
        for (int link = 1; link < 1000; link++) {
            lets.append(", v" + link + " = v" + (link - 1) + " + 1");
            gathers.append(", v" + link + " = T(v" + (link - 1) + ", v" + (link - 1) + ")");
            indices.append(", exists i" + link);
        }
        for (String body : List.of(
                "Y = 1" + " + 1".repeat(many),
                "Y = " + "(".repeat(many),
                "Y = " + "-".repeat(many),
                "Y = " + "exp(".repeat(many),
                "Y = " + "1 || 1 && 1 < 1 + 1 * exp(".repeat(many),
                "Y = " + "N > 0 ? 1 : ".repeat(many),
                "Y(" + "p, ".repeat(many) + "p) = 1",
                lets.toString(),
                gathers.toString(),
                indices.toString())) {
            assertThatThrownBy(() -> Defs.parse(vector(body)))
                    .isInstanceOf(WeftException.class)
                    .hasMessageFindingMatch("(more than|at most) \\d+");
        }
    }
}
