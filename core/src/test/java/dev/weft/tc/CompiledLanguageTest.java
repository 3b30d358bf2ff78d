package dev.weft.tc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.weft.CompilationUnit;
import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Scalars;
import dev.weft.runtime.Targets;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The examples, and each form that lowering can give, agree with the interpreter on every target. */
class CompiledLanguageTest {
    private static final String FORMS = """
            def shifted(float(19) X, float(3) F) -> (Y) { Y(p) +=! X(p - t) * F(t) }
            def reversed(float(19) X) -> (Y) { Y(p) = X(24 - p) }
            def repeated(float(7) X) -> (Y, Z) { Y(p) = X((p - 4) / 3)  Z(p) = X((p - 9) % 7) where p in 0:21 }
            def clamped(float(N) X) -> (Y) { Y(p) = X(min(max(p - 9, 0), N - 1)) where p in 0:N + 18 }
            def patched(float(5, 19) X) -> (Y) {
                Y(p, q) = X(p, q)
                Y(p, q) max= X(k, q) * X(k, p) where p in 1:4, q in 2:18
                Y(p, q) = -Y(p, q) where q in 9:19
            }
            def padded(float(C, H, W) X, float(F, C, 3, 3) K) -> (Y) {
                Y(f, h, w) +=! (y >= 0 && y < H && x >= 0 && x < W ? X(c, y, x) : 0.0) * K(f, c, u, v)
                    where h in 0:H, w in 0:W, u in 0:3, v in 0:3, y = h + u - 1, x = w + v - 1
            }
            def guarded(float(N) X, int32(19) Key) -> (Y, Q, B) {
                Y(p) = Key(p) > 0 ? X(Key(p) - 1) : -1.0
                Q(p) = Key(p) != 0 ? -7 / Key(p) + p % Key(p) : 0
                B(p) = p > 0 && Key(p - 1) > 0 || X(p % N) < 0 where p in 0:19
            }
            def shared(float(19) X) -> (Y) {
                Y(p) = (p > 0 ? a : 0.0) + (p > 1 ? a * a : 1.0) where p in 0:19, a = X(p - 1)
            }
            def offset(float(19) X, int32 start) -> (Y) { Y(p) = X(p + start) where p in 0:11 }
            def mixed(uint8(19) U, int16(19) S, double(19) D, bool(19) B) -> (Count, Any, Narrow, Wide) {
                Count +=! B(k)
                Any max=! B(k) && S(k) > 1
                Narrow(p) = int8(U(p) * 100 + S(p))
                Wide(p) = D(p) * 0.1 % 0.03 + uint64(U(p)) + p
            }
            def empty(float(0, 3) X, float(3) F) -> (Y, Z, W) {
                Y(p, q) = X(p, q)  Z(q) min=! X(p, q)  W(q) = F(q)  W(q) *= X(p, q)
            }
            def rare(float(19) X) -> (Y) { Y(p) = j0(X(p)) + erfinv(X(p) / 2) + lgamma(X(p) + 2) + hypot(X(p), 1) }
            """;

    static List<Arguments> sources() throws IOException {
        List<Arguments> cases = new ArrayList<>();
        for (String target : Targets.NAMES) {
            cases.add(Arguments.of(target, "forms"));
            try (Stream<Path> files = Files.list(Path.of("..", "examples"))) {
                files.filter(file -> file.toString().endsWith(".tc"))
                        .sorted()
                        .forEach(file -> cases.add(Arguments.of(target, file.toString())));
            }
        }
        return cases;
    }

    @ParameterizedTest
    @MethodSource("sources")
    void agreesWithTheInterpreter(String target, String file) throws IOException {
        String source = file.equals("forms") ? FORMS : Files.readString(Path.of(file));
        try (CompilationUnit unit = open(target)) {
            unit.define(file, source);
            for (Definition definition : Definition.parseAll(file, source)) {
                List<Tensor> inputs = inputs(definition, new Random(3));
                Specialization plain = new Specialization(definition, Specialization.Signature.of(definition, inputs));
                List<Tensor> expected = Interpreter.run(plain.graph(), inputs);
                List<Tensor> actual = new ArrayList<>();
                for (Tensor output : expected) {
                    actual.add(Tensor.zeros(output.type(), output.shape()));
                    actual.getLast().data().fill((byte) 0x55);
                }
                unit.uncheckedRun(inputs, actual, unit.compile(definition.name(), inputs));
                for (int output = 0; output < expected.size(); output++) {
                    // Sums have at most a few hundred float32 terms, of magnitude about 1.
                    assertThat(actual.get(output).toDoubleArray())
                            .as("result %d of %s", output, definition.name())
                            .containsExactly(expected.get(output).toDoubleArray(), within(1e-4));
                }
            }
        }
    }

    private static CompilationUnit open(String target) {
        try {
            return new CompilationUnit(Options.defaults().withTarget(target));
        } catch (WeftException unusable) {
            return abort("this machine cannot run the target: " + unusable.getMessage());
        }
    }

    /** Small odd sizes, with windows of 3. Integers are valid both as keys and as strides; variances are positive. */
    private static List<Tensor> inputs(Definition definition, Random random) {
        Map<Formula, Long> sizes = new HashMap<>();
        List<Tensor> inputs = new ArrayList<>();
        for (Port port : definition.inputs()) {
            List<Formula> declared = Objects.requireNonNull(port.shape());
            long[] shape = new long[declared.size()];
            for (int axis = 0; axis < shape.length; axis++) {
                Formula size = declared.get(axis);
                long fresh = inputs.isEmpty() && axis == shape.length - 1
                        ? 19
                        : shape.length > 3 ? 3 : 5 + 2L * random.nextInt(3);
                shape[axis] = size.isConstant() ? size.constant() : sizes.computeIfAbsent(size, _ -> fresh);
            }
            DataType type = Objects.requireNonNull(port.type());
            Tensor tensor = Tensor.zeros(type, shape);
            for (long element = 0; element < tensor.elementCount(); element++) {
                double value = type.isFloat()
                        ? random.nextDouble(port.name().equals("Variance") ? 0.5 : -1, 1)
                        : shape.length == 0 ? 2 : random.nextInt(3);
                Scalars.store(tensor.data(), type, element, Scalars.fromDouble(type, value));
            }
            inputs.add(tensor);
        }
        return inputs;
    }
}
