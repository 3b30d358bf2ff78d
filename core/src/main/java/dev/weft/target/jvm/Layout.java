package dev.weft.target.jvm;

import dev.weft.kernel.Address;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where a kernel's values live. A constant is made anew at each use. A value that one method names is a local variable,
 * and one that several name has a place in the {@link Frame}.
 */
final class Layout {
    /** What one method names. */
    static final class Usage {
        final List<Value> values = new ArrayList<>();

        /** Each buffer's position plus one, so that the scratch memory comes first. */
        final BitSet memories = new BitSet();

        /** Those of them that the method makes itself. */
        final BitSet slices = new BitSet();

        boolean calls;
    }

    private final Statement.@Nullable Constant[] constants;
    private final @Nullable Usage[] lastUsers;
    private final int[] places;
    private final Map<Kind, Integer> lengths = new EnumMap<>(Kind.class);
    private final List<Usage> usages = new ArrayList<>();
    private final List<Value> shared = new ArrayList<>();

    Layout(int valueCount, List<List<Step>> methods) {
        constants = new Statement.Constant[valueCount];
        lastUsers = new Usage[valueCount];
        places = new int[valueCount];
        for (List<Step> method : methods) {
            usages.add(new Usage());
            scan(method, usages.getLast());
        }
        for (Value value : shared) {
            if (!isShared(value) && constant(value) == null) {
                int length = lengths.getOrDefault(Kind.of(value), 0);
                places[value.id()] = Frame.RESERVED + length;
                lengths.put(Kind.of(value), length + value.lanes());
            }
        }
    }

    private void scan(List<Step> steps, Usage usage) {
        for (Step step : steps) {
            switch (step) {
                case Step.Plain plain -> note(plain.statement(), usage);
                case Step.Repeat repeat -> {
                    note(repeat.loop(), usage);
                    scan(repeat.body(), usage);
                }
                case Step.Branch branch -> {
                    note(branch.condition(), usage);
                    scan(branch.body(), usage);
                }
                case Step.Slice slice -> {
                    usage.slices.set(slice.buffer() + 1);
                    note(slice.startBytes(), usage);
                    note(slice.lengthBytes(), usage);
                }
                case Step.Invoke _ -> usage.calls = true;
            }
        }
    }

    private void note(Statement statement, Usage usage) {
        if (statement instanceof Statement.Constant constant) {
            constants[constant.result().id()] = constant;
        }
        Address address = Operands.address(statement);
        if (address != null) {
            usage.memories.set(address.base().buffer() + 1);
        }
        for (Value value : Operands.of(statement)) {
            note(value, usage);
        }
    }

    private void note(Value value, Usage usage) {
        Usage last = lastUsers[value.id()];
        if (!usage.equals(last)) {
            usage.values.add(value);
            lastUsers[value.id()] = usage;
            if (last != null) {
                shared.add(value);
            }
        }
    }

    Usage usage(int method) {
        return usages.get(method);
    }

    Statement.@Nullable Constant constant(Value value) {
        return constants[value.id()];
    }

    boolean isShared(Value value) {
        return places[value.id()] != 0;
    }

    /** The position of a shared value's first lane in the frame's array of its kind. */
    int place(Value value) {
        return places[value.id()];
    }

    /** How many shared lanes there are of each kind. */
    Map<Kind, Integer> lengths() {
        return lengths;
    }
}
