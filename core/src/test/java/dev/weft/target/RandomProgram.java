package dev.weft.target;

import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Machine;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/**
 * A seeded kernel of nested loops, branches and assignments that keeps many values alive, and what it must compute. Its
 * one buffer is a row of {@link #SLOT_BYTES} slots: it reads some, and stores a value in each of the others.
 */
final class RandomProgram {
    static final int SLOT_BYTES = 64;

    private static final List<DataType> TYPES =
            List.of(DataType.INT64, DataType.INT32, DataType.FLOAT32, DataType.FLOAT64, DataType.BOOL, DataType.UINT8);
    /** None has a result that is left open. */
    private static final List<Operator> OPERATORS = List.of(
            Operator.ADD,
            Operator.SUBTRACT,
            Operator.MULTIPLY,
            Operator.FMA,
            Operator.XOR,
            Operator.NOT,
            Operator.LESSER,
            Operator.LESS,
            Operator.SELECT,
            Operator.SHIFT_RIGHT,
            Operator.NEGATE,
            Operator.CAST);

    final List<Value> slots = new ArrayList<>();
    final Kernel kernel;

    private final Machine machine;
    private final Random random;
    private final HandKernel k = new HandKernel();
    private final List<Value> visible = new ArrayList<>();
    private final List<Value> variables = new ArrayList<>();

    RandomProgram(Machine machine, long seed, int valuesPerType, int statements) {
        this.machine = machine;
        this.random = new Random(seed);
        for (DataType type : TYPES) {
            for (int lanes : new int[] {1, machine.vectorBytes() / 8}) {
                for (int i = 0;
                        i < valuesPerType && (lanes == 1 || (lanes > 1 && machine.hasVector(type, lanes)));
                        i++) {
                    Value loaded = k.load(slot(type), null, 0, lanes);
                    slots.add(loaded);
                    visible.add(i % 2 == 0 ? variable(loaded) : loaded);
                }
            }
        }
        block(0, statements);
        kernel = k.build();
    }

    private Pointer slot(DataType type) {
        return k.locate(0, type, k.index((long) slots.size() * SLOT_BYTES / type.bytes()));
    }

    private Value variable(Value initial) {
        variables.add(k.variable(initial));
        return variables.getLast();
    }

    private void block(int depth, int statements) {
        int visibleBefore = depth == 0 ? 0 : visible.size();
        int variablesBefore = variables.size();
        for (int i = 0; i < statements; i++) {
            int choice = random.nextInt(20);
            Runnable body = () -> block(depth + 1, 1 + random.nextInt(Math.min(statements, 16)));
            if (choice == 0 && depth < 3) {
                k.loop(k.index(1), k.index(random.nextInt(5)), 1, counter -> {
                    visible.add(counter);
                    body.run();
                    visible.remove(counter);
                });
            } else if (choice == 1 && depth < 3) {
                k.when(pick(DataType.BOOL, 1), body);
            } else if (choice == 2) {
                visible.add(variable(visible.get(random.nextInt(visible.size()))));
            } else if (choice < 8) {
                Value variable = variables.get(random.nextInt(variables.size()));
                Value next = compute(variable);
                compute(visible.get(random.nextInt(visible.size())));
                boolean fits = next.type() == variable.type();
                k.assign(variable, fits ? next : pick(variable.type(), variable.lanes()));
            } else {
                compute(visible.get(random.nextInt(visible.size())));
            }
        }
        List<Value> local = visible.subList(visibleBefore, visible.size());
        for (Value value : local) {
            if (random.nextInt(3) == 0) {
                k.store(slot(value.type()), null, 0, value);
                slots.add(value);
            }
        }
        local.clear();
        variables.subList(variablesBefore, variables.size()).clear();
    }

    private Value compute(Value last) {
        Operator operator = OPERATORS.get(random.nextInt(OPERATORS.size()));
        DataType to = operator.isComparison() ? DataType.BOOL : last.type();
        to = operator == Operator.CAST ? TYPES.get(random.nextInt(TYPES.size())) : to;
        int lanes = last.lanes();
        if (!operator.accepts(last.type())
                || (lanes > 1
                        && !(machine.hasVector(to, lanes) && machine.hasVectorOperator(operator, last.type(), to)))) {
            return last;
        }
        Value[] arguments = new Value[operator.arity()];
        for (int i = 0; i < arguments.length; i++) {
            arguments[i] = pick(operator == Operator.SELECT && i == 0 ? DataType.BOOL : last.type(), lanes);
        }
        arguments[arguments.length - 1] = last;
        visible.add(k.compute(operator, to, arguments));
        return visible.getLast();
    }

    private Value pick(DataType type, int lanes) {
        List<Value> candidates = visible.stream()
                .filter(value -> value.type() == type && value.lanes() == lanes)
                .toList();
        return candidates.isEmpty() || random.nextInt(8) == 0
                ? k.constant(type, lanes, Scalars.fromDouble(type, random.nextInt(4)))
                : candidates.get(random.nextInt(candidates.size()));
    }

    /** Runs the kernel on slots of lanes, by {@link Scalars}. */
    void interpret(long[][] memory) {
        interpret(kernel.body(), new long[kernel.valueCount()][], memory);
    }

    private static void interpret(List<Statement> body, long[][] values, long[][] memory) {
        for (Statement statement : body) {
            switch (statement) {
                case Statement.Constant s -> {
                    values[s.result().id()] = new long[s.result().lanes()];
                    Arrays.fill(values[s.result().id()], s.bits());
                }
                case Statement.Compute s -> {
                    long[] lanes = new long[s.result().lanes()];
                    Arrays.setAll(
                            lanes,
                            lane -> Scalars.apply(
                                    s.operator(),
                                    s.arguments().getLast().type(),
                                    s.result().type(),
                                    s.arguments().stream()
                                            .mapToLong(value -> values[value.id()][lane])
                                            .toArray()));
                    values[s.result().id()] = lanes;
                }
                case Statement.Assign s ->
                    values[s.variable().id()] = values[s.source().id()];
                case Statement.Locate s ->
                    values[s.result().value().id()] = new long[] {
                        values[s.offset().id()][0] * s.result().element().bytes() / SLOT_BYTES
                    };
                case Statement.Load s ->
                    values[s.result().id()] =
                            memory[(int) values[s.address().base().value().id()][0]];
                case Statement.Store s ->
                    memory[(int) values[s.address().base().value().id()][0]] =
                            values[s.source().id()];
                case Statement.If s ->
                    interpret(values[s.condition().id()][0] != 0 ? s.body() : List.of(), values, memory);
                case Statement.Loop s -> {
                    for (long i = values[s.begin().id()][0]; i < values[s.end().id()][0]; i += s.step()) {
                        values[s.counter().id()] = new long[] {i};
                        interpret(s.body(), values, memory);
                    }
                }
                default -> throw new IllegalStateException("not generated: " + statement);
            }
        }
    }
}
