package dev.weft.target.jvm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.target.CompiledKernel;
import dev.weft.tensor.DataType;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Random programs far larger than a method, whose variables change across every kind of cut. */
@Tag("thorough")
class OutliningTest {
    private static final List<Operator> OPERATORS = List.of(Operator.ADD, Operator.SUBTRACT, Operator.XOR);
    private static final DataType TYPE = DataType.INT32;
    private static final int VARIABLES = 40;

    private final List<Value> variables = new ArrayList<>();
    private final Map<Value, Long> state = new HashMap<>();
    private int valueCount;

    @ParameterizedTest
    @CsvSource({"1, false", "2, false", "3, false", "4, true", "5, true"})
    void largeKernelsKeepTheirMeaningInSmallMethods(long seed, boolean vectors) {
        JvmTarget target = new JvmTarget(vectors);
        int lanes = Math.max(1, target.vectorBytes() / TYPE.bytes());
        Random random = new Random(seed);
        List<Statement> body = new ArrayList<>();
        for (int count = 0; count < VARIABLES; count++) {
            variables.add(value(TYPE, lanes));
            body.add(new Statement.Assign(variables.getLast(), constant(body, TYPE, lanes, random.nextInt())));
        }
        body.addAll(block(random, new ArrayList<>(variables), 6000));
        Pointer out = new Pointer(value(DataType.INT64, 1), 0, TYPE);
        body.add(new Statement.Locate(out, constant(body, DataType.INT64, 1, 0)));
        for (int position = 0; position < VARIABLES; position++) {
            body.add(new Statement.Store(new Address(out, null, position * lanes), variables.get(position), null));
        }
        Kernel kernel = new Kernel("large", 1, 0, valueCount, body);

        int[] actual = new int[VARIABLES * lanes];
        try (CompiledKernel compiled = target.compile(kernel)) {
            MemorySegment[] buffers = {MemorySegment.ofArray(actual)};
            assertThat(compiled.run(buffers, new long[0], 0, 1, MemorySegment.ofArray(new long[8])))
                    .isZero();
        }
        interpret(body);
        for (int position = 0; position < actual.length; position++) {
            assertThat((long) actual[position]).isEqualTo(state.get(variables.get(position / lanes)));
        }
        List<List<Step>> methods = Outliner.split(body);
        assertThat(ClassFile.of()
                        .parse(JvmKernel.classFile("large", new Layout(valueCount, methods), methods, true))
                        .methods())
                .allSatisfy(method -> assertThat(method.findAttribute(Attributes.code())
                                .orElseThrow()
                                .codeLength())
                        .isLessThan(8000));
    }

    private List<Statement> block(Random random, List<Value> visible, int size) {
        List<Statement> block = new ArrayList<>();
        for (int left = size; left > 0; left--) {
            if (left > 10 && random.nextInt(60) == 0) {
                int inner = random.nextInt(left / 3);
                left -= inner;
                List<Statement> nested = block(random, new ArrayList<>(visible), inner);
                if (random.nextBoolean()) {
                    block.add(
                            new Statement.If(constant(block, DataType.BOOL, 1, random.nextInt(4) > 0 ? 1 : 0), nested));
                } else {
                    Value begin = constant(block, DataType.INT64, 1, 0);
                    Value end = constant(block, DataType.INT64, 1, random.nextInt(4));
                    block.add(new Statement.Loop(value(DataType.INT64, 1), begin, end, 1, nested));
                }
            }
            Value variable = pick(random, variables);
            Value result = value(TYPE, variable.lanes());
            block.add(new Statement.Compute(result, pick(random, OPERATORS), List.of(variable, pick(random, visible))));
            visible.add(result);
            if (random.nextInt(3) == 0) {
                block.add(new Statement.Assign(variable, result));
            }
        }
        return block;
    }

    private void interpret(List<Statement> block) {
        for (Statement statement : block) {
            if (statement instanceof Statement.Constant constant) {
                state.put(constant.result(), constant.bits());
            } else if (statement instanceof Statement.Assign assign) {
                state.put(assign.variable(), state.get(assign.source()));
            } else if (statement instanceof Statement.Compute compute) {
                long[] arguments =
                        compute.arguments().stream().mapToLong(state::get).toArray();
                state.put(compute.result(), Scalars.apply(compute.operator(), TYPE, TYPE, arguments));
            } else if (statement instanceof Statement.If branch && state.get(branch.condition()) != 0) {
                interpret(branch.body());
            } else if (statement instanceof Statement.Loop loop) {
                for (long round = 0; round < state.get(loop.end()); round++) {
                    interpret(loop.body());
                }
            }
        }
    }

    private static <T> T pick(Random random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private Value constant(List<Statement> block, DataType type, int lanes, long bits) {
        Value result = value(type, lanes);
        block.add(new Statement.Constant(result, bits));
        return result;
    }

    private Value value(DataType type, int lanes) {
        return new Value(valueCount++, type, lanes);
    }
}
