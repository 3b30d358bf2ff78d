package dev.weft.runtime;

import dev.weft.graph.Graph;
import dev.weft.graph.Interpreter;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tc.Definition;
import dev.weft.tc.Specialization;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sums over two inputs, at sizes where blocks and vectors move back to overlap. Sums of quarters are exact. */
class RunTimeOperandTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # Planes
            FLOAT32 | 2 3 7 21     | 5 3 3 3     | Y(n, f, h, w) +=! A(n, c, h + u, w + v) * B(f, c, u, v)
            FLOAT64 | 1 2 3 3 11   | 2 7 3 2 2   | Y(n, g, f, h, w) +=! A(n, g, c, h + u, w + v) * B(g, f, c, u, v)
            FLOAT32 | 2 4 700      | 3 4 12      | Y(n, f, w) +=! A(n, c, w + 2 * v) * B(f, c, v)
            # Filters that are copied for each group
            FLOAT32 | 3 3 5 6 7    | 3 19 5 3 3  | Y(n, g, f, h, w) +=! A(n, g, c, h + u, w + v) * B(g, f, c, u, v)
            FLOAT32 | 2 3 9 15     | 6 3 3 3     | Y(n, f, h, w) +=! A(n, c, 2 * h + u, 2 * w + v) * B(f, c, u, v)
            # Many filters, on channels that move to the end and on planes that are unfolded along their lines
            FLOAT32 | 2 17 5 11    | 35 17 3 3   | Y(n, f, h, w) +=! A(n, c, h + u, w + v) * B(f, c, u, v)
            FLOAT32 | 2 3 9 13     | 35 3 3 3    | Y(n, f, h, w) +=! (x >= 0 && x < 13 ? A(n, c, h + u, x) : 0.0) * B(f, c, u, v) where w in 0:13, v in 0:3, x = w + v - 1
            # Filters that each thread packs, flipped, on padded images; and depthwise ones
            FLOAT32 | 2 5 14 16    | 16 32 3 3   | Y(n, h, w, f) +=! (x >= 0 && x < 14 ? A(n, h + u, x, c) : 0.0) * B(c, f, 2 - u, 2 - v) where w in 0:14, u in 0:3, v in 0:3, x = w + v - 1
            FLOAT32 | 3 1 9 37     | 17 1 3 3    | Y(n, f, h, w) +=! (x >= 0 && x < 37 ? A(n, c, h + u, x) : 0.0) * B(f, c, u, v) where w in 0:37, v in 0:3, x = w + v - 1
            FLOAT32 | 2 6 11 19    | 19 3 3      | Y(n, h, w, c) +=! A(n, h + u, w + v, c) * B(c, u, v)
            # Sums over so many pixels that they are cut between images, with and without a remainder
            FLOAT32 | 23 14 15 2   | 23 13 15 9  | Y(f, c, u, v) +=! (x >= 0 && x < 15 ? A(n, h + u, x, c) : 0.0) * B(n, h, w, f) where v in 0:3, w in 0:15, x = w + v - 1
            FLOAT32 | 6 28 28      | 6 28 28 16  | Y(f, u, v) +=! B(n, h, w, f) * (y >= 0 && y < 28 && x >= 0 && x < 28 ? A(n, y, x) : 0.0) where u in 0:3, v in 0:3, h in 0:28, w in 0:28, y = h + u - 1, x = w + v - 1
            FLOAT32 | 6 28 28      | 6 28 28 8   | Y(f, v) +=! (x >= 1 && x < 28 ? A(n, h, x) : 0.0) * B(n, h, w, f) where v in 0:3, w in 0:28, x = w + v - 1
            FLOAT32 | 7 25 25 18   | 7 25 25 18  | Y(c) +=! A(n, h, w, c) * B(n, h, w, c)
            # Small and shallow matrices
            FLOAT32 | 3 26 18      | 3 18 26     | Y(b, m, n) +=! A(b, m, k) * B(b, k, n)
            FLOAT32 | 3 11 7       | 3 11 5      | Y(b, m, n) +=! A(b, k, m) * B(b, k, n)
            FLOAT64 | 263 12       | 12 37       | Y(m, n) +=! A(m, k) * B(k, n)
            FLOAT32 | 7 64         | 64 203      | Y(m, n) +=! A(m, k) * B(k, n)
            FLOAT32 | 2 5 6 17     | 9 6         | Y(m, a, d, e) +=! A(m, a, k, e) * B(d, k)
            # A batch so large that it is prefetched, up to and beyond the guard page
            FLOAT32 | 80 5 3       | 80 3 9000   | Y(b, m, n) +=! A(b, m, k) * B(b, k, n) where n in 0:37
            # The gradients of filters
            FLOAT32 | 3 5 13 12    | 3 18 11 10  | Y(f, c, u, v) +=! A(n, c, h + u, w + v) * B(n, f, h, w)
            FLOAT32 | 3 6 12 29    | 3 5 11 18   | Y(f, c, u, v) +=! A(n, h + u, w + v, c) * B(n, h, w, f)
            FLOAT32 | 2 3 11 29    | 2 3 11 18   | Y(f, c, v) +=! (x >= 0 && x < 11 ? A(n, h, x, c) : 0.0) * B(n, h, w, f) where v in 0:3, w in 0:11, x = w + v - 1
            """)
    void agreesWithTheInterpreter(DataType type, String first, String second, String statement) {
        List<Tensor> inputs = new ArrayList<>();
        List<String> parameters = new ArrayList<>();
        for (String sizes : List.of(first, second)) {
            long[] shape =
                    Stream.of(sizes.split(" ")).mapToLong(Long::parseLong).toArray();
            parameters.add((type == DataType.FLOAT32 ? "float" : "double")
                    + LongStream.of(shape).mapToObj(Long::toString).collect(Collectors.joining(", ", "(", ") "))
                    + "AB".charAt(inputs.size()));
            inputs.add(Graphs.quarters(type, 1 + inputs.size(), shape));
        }
        String element = statement.substring(0, statement.indexOf(')') + 1);
        String source = "def f(%s) -> (Y) { %s\n %s = %s + 1 }"
                .formatted(String.join(", ", parameters), statement, element, element);
        Definition definition = Definition.parseAll("f.tc", source).getFirst();
        Graph graph = new Specialization(definition, Specialization.Signature.of(definition, inputs)).graph();
        List<Tensor> expected = Interpreter.run(graph, inputs);
        for (Target target : Agreement.targets()) {
            try (Engine engine = new Engine(new GuardedTarget(target), 2)) {
                Agreement.assertAgree(
                        expected, engine.compile(graph, ScheduleHints.DEFAULT).run(inputs), 0, target::name);
            }
        }
    }
}
