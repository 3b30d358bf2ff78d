package dev.weft.target;

import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Writes kernel IR exactly as told, with nothing folded, shared or hoisted. */
public final class HandKernel {
    private List<Statement> block = new ArrayList<>();
    private int values;
    private int buffers;
    private int sizes;

    public Kernel build() {
        return new Kernel("test", buffers, sizes, values, List.copyOf(block));
    }

    public Value fresh(DataType type, int lanes) {
        return new Value(values++, type, lanes);
    }

    public void add(Statement statement) {
        block.add(statement);
    }

    public Value constant(DataType type, int lanes, long bits) {
        Value result = fresh(type, lanes);
        add(new Statement.Constant(result, bits));
        return result;
    }

    public Value index(long value) {
        return constant(DataType.INT64, 1, value);
    }

    public Value argument(int position) {
        sizes = Math.max(sizes, position + 1 - Kernel.FIRST_SIZE);
        Value result = fresh(DataType.INT64, 1);
        add(new Statement.Argument(result, position));
        return result;
    }

    public Value size(int position) {
        return argument(Kernel.FIRST_SIZE + position);
    }

    public Value compute(Operator operator, DataType to, Value... arguments) {
        Value result = fresh(to, arguments[0].lanes());
        add(new Statement.Compute(result, operator, List.of(arguments)));
        return result;
    }

    public Value compute(Operator operator, Value... arguments) {
        return compute(
                operator, operator.isComparison() ? DataType.BOOL : arguments[arguments.length - 1].type(), arguments);
    }

    public Value broadcast(Value scalar, int lanes) {
        if (lanes == 1) {
            return scalar;
        }
        Value result = fresh(scalar.type(), lanes);
        add(new Statement.Broadcast(result, scalar));
        return result;
    }

    public Value variable(Value initial) {
        Value variable = fresh(initial.type(), initial.lanes());
        assign(variable, initial);
        return variable;
    }

    public void assign(Value variable, Value source) {
        add(new Statement.Assign(variable, source));
    }

    public Pointer locate(int buffer, DataType element, Value offset) {
        buffers = Math.max(buffers, buffer + 1);
        Pointer pointer = new Pointer(fresh(DataType.INT64, 1), buffer, element);
        add(new Statement.Locate(pointer, offset));
        return pointer;
    }

    public Pointer locate(int buffer, DataType element) {
        return locate(buffer, element, index(0));
    }

    public Value load(Pointer base, Value index, int displacement, int lanes) {
        return load(new Address(base, index, displacement), lanes, null);
    }

    public Value load(Address address, int lanes, Value mask) {
        Value result = fresh(address.base().element(), lanes);
        add(new Statement.Load(result, address, mask));
        return result;
    }

    public void store(Pointer base, Value index, int displacement, Value source) {
        add(new Statement.Store(new Address(base, index, displacement), source, null));
    }

    public void loop(Value begin, Value end, long step, Consumer<Value> body) {
        Value counter = fresh(DataType.INT64, 1);
        add(new Statement.Loop(counter, begin, end, step, nested(() -> body.accept(counter))));
    }

    public void when(Value condition, Runnable body) {
        add(new Statement.If(condition, nested(body)));
    }

    private List<Statement> nested(Runnable body) {
        List<Statement> outer = block;
        block = new ArrayList<>();
        body.run();
        List<Statement> inner = List.copyOf(block);
        block = outer;
        return inner;
    }
}
