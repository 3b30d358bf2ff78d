package dev.weft.target.jvm;

import dev.weft.kernel.Address;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a statement names, leaving its body aside. */
final class Operands {
    private Operands() {}

    /** The values that it reads or writes. */
    static List<Value> of(Statement statement) {
        List<Value> values = new ArrayList<>();
        switch (statement) {
            case Statement.Constant constant -> values.add(constant.result());
            case Statement.Argument argument -> values.add(argument.result());
            case Statement.Compute compute -> {
                values.add(compute.result());
                values.addAll(compute.arguments());
            }
            case Statement.Call call -> {
                values.add(call.result());
                values.addAll(call.arguments());
            }
            case Statement.Broadcast broadcast -> add(values, broadcast.result(), broadcast.scalar());
            case Statement.Ramp ramp -> values.add(ramp.result());
            case Statement.FirstLanes first -> add(values, first.result(), first.count());
            case Statement.Fold fold -> add(values, fold.result(), fold.vector());
            case Statement.Assign assign -> add(values, assign.variable(), assign.source());
            case Statement.Locate locate -> add(values, locate.result().value(), locate.offset());
            case Statement.Load load -> add(values, load.result(), load.mask());
            case Statement.LoadStrided load -> add(values, load.result(), load.stride(), load.mask());
            case Statement.Store store -> add(values, store.source(), store.mask());
            case Statement.Prefetch _ -> {}
            case Statement.OnGrid _ -> throw new IllegalStateException("only a GPU has " + statement);
            case Statement.Loop loop -> add(values, loop.counter(), loop.begin(), loop.end());
            case Statement.If branch -> values.add(branch.condition());
            case Statement.Check check -> add(values, check.condition(), check.detail());
            case Statement.TileProduct product -> Collections.addAll(values, TileProducts.arguments(product));
            case Statement.TileTranspose _ -> throw new IllegalStateException("the jvm target has no tile transpose");
        }
        Address address = address(statement);
        if (address != null) {
            add(values, address.base().value(), address.index());
        }
        return values;
    }

    /** Where it loads or stores, if it does. */
    static @Nullable Address address(Statement statement) {
        if (statement instanceof Statement.Load load) {
            return load.address();
        }
        if (statement instanceof Statement.LoadStrided load) {
            return load.address();
        }
        return statement instanceof Statement.Store store ? store.address() : null;
    }

    private static void add(List<Value> values, @Nullable Value... more) {
        for (Value value : more) {
            if (value != null) {
                values.add(value);
            }
        }
    }
}
