package dev.weft.tc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TcSourceTest {
    private static final String SOURCE = """
            def every(float(N, 2) X, int32 step) -> (Y, double(N) Z) {
                Y(p) = X(step * p, 0)
                Z(p) +=! X(p, k)
            }
            def iota(int32 n) -> (int32(n) Y) { Y(i) = i where i in 0:3 }
            def fixed(float(3) X) -> (Y) { Y +=! X(k) }
            """;

    @Test
    void severalDefsNeedAName() {
        assertThatThrownBy(() -> TcSource.parse("t.tc", SOURCE, null))
                .hasMessage("t.tc holds several defs; choose a function from: every, iota, fixed");
        assertThatThrownBy(() -> TcSource.parse("t.tc", SOURCE, "g")).hasMessageContaining("no def named g");
        assertThatThrownBy(() -> TcSource.parse("t.tc", "# nothing", null)).hasMessage("t.tc holds no def");
        assertThat(TcSource.parse("t.tc", "def f() -> () {}", null).functionNames())
                .containsExactly("f");
    }

    @Test
    void portsAreAsDeclared() {
        TcSource source = TcSource.parse("t.tc", SOURCE, "every");
        Formula n = Formula.symbol("N");
        assertThat(source.inputs())
                .containsExactly(
                        new Port("X", DataType.FLOAT32, List.of(n, Formula.of(2))),
                        new Port("step", DataType.INT32, List.of()));
        assertThat(source.outputs())
                .containsExactly(new Port("Y", DataType.FLOAT32, null), new Port("Z", DataType.FLOAT64, List.of(n)));
        assertThat(source.operatorCounts()).isEqualTo(Map.of("=", 1, "+=!", 1));
    }

    @Test
    void buildsOnceEnoughIsPinned() throws Underdetermined {
        TcSource source = TcSource.parse("t.tc", SOURCE, "every");
        Map<Integer, List<Long>> step = Map.of(1, List.of(3L));
        assertThatExceptionOfType(Underdetermined.class)
                .isThrownBy(() -> source.build(Pinning.NONE))
                .satisfies(wanted -> assertThat(wanted.valuesWanted()).containsExactly(1));
        assertThatExceptionOfType(Underdetermined.class)
                .isThrownBy(() -> source.build(new Pinning(Map.of(0, List.of(Pinning.FREE, 2L)), step)))
                .satisfies(wanted -> assertThat(wanted.valuesWanted()).isEmpty());
        Graph graph = source.build(new Pinning(Map.of(0, List.of(7L, 2L)), step));
        assertThat(graph.inputs()).hasSize(2);
        assertThat(graph.outputs().getFirst().node().shape()).containsExactly(Formula.of(3));
        assertThat(TcSource.parse("t.tc", SOURCE, "fixed").build(Pinning.NONE).outputs())
                .hasSize(1);
    }

    @Test
    void scalarNamedAsAResultExtentIsChecked() {
        assertThatThrownBy(() ->
                        TcSource.parse("t.tc", SOURCE, "iota").build(new Pinning(Map.of(), Map.of(0, List.of(4L)))))
                .hasMessageContaining("size n is 4 in the arguments, but 3 in dimension 0 of Y");
    }
}
