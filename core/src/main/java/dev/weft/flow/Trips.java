package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.flow.Statement.Repeat;
import dev.weft.flow.Statement.Repeat.Order;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostCall;
import dev.weft.onnx.host.Slices;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.internal.Caller;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One run of a loop: where it is, and what it has collected. */
final class Trips {
    private final Repeat repeat;

    /** What all the scanned values have, or -1 if there are none. */
    private long length = -1;

    private final long limit;
    private long trip = -1;
    private final List<Collector> collectors = new ArrayList<>();

    /** The values are the limit, or null, and then those that are scanned. */
    Trips(Repeat repeat, @Nullable Object[] values) {
        this.repeat = repeat;
        HostCall call = new HostCall(values);
        for (int position = 1; position < values.length; position++) {
            // SequenceMap gives a tensor, as it is, to every trip.
            boolean isSequence = repeat.scanned().get(position - 1).order() == Order.SEQUENCE;
            if (!isSequence || position == 1 || !(values[position] instanceof Tensor)) {
                measure(isSequence, values[position]);
            }
        }
        this.limit = !repeat.limit().isEmpty() ? call.integer(0) : length >= 0 ? length : Long.MAX_VALUE;
        if (length >= 0 && (limit < 0 || limit > length)) {
            throw new WeftException("a length of " + limit + " is not from 0 to " + length);
        }
        for (Repeat.Collected collected : repeat.collected()) {
            collectors.add(new Collector(collected.order(), length));
        }
    }

    private void measure(boolean isSequence, @Nullable Object value) {
        long own;
        if (isSequence && value instanceof List<?> sequence) {
            own = sequence.size();
        } else if (!isSequence && value instanceof Tensor tensor && tensor.rank() > 0) {
            own = tensor.size(0);
        } else {
            throw new WeftException("it cannot step through " + HostCall.describe(value));
        }
        if (length >= 0 && own != length) {
            throw new WeftException(
                    "what it steps through must be equally long, but " + own + " differs from " + length);
        }
        length = own;
    }

    /** Begins the next trip, if there is one. */
    boolean advance(@Nullable Object condition) {
        return ++trip < limit && (!repeat.conditional() || isTrue(condition));
    }

    static boolean isTrue(@Nullable Object condition) {
        if (condition instanceof Tensor tensor && tensor.type() == DataType.BOOL && tensor.elementCount() == 1) {
            return tensor.getLong(0) != 0;
        }
        throw new WeftException("its condition must be one bool, but is " + HostCall.describe(condition));
    }

    Tensor counter(Caller caller) {
        Tensor counter = TensorAccess.over(caller.allocate(Long.BYTES), 0, DataType.INT64);
        counter.data().set(ValueLayout.JAVA_LONG, 0, trip);
        return counter;
    }

    /** This trip's part of the scanned value at that position. */
    @Nullable
    Object part(int position, @Nullable Object whole) {
        Order order = repeat.scanned().get(position).order();
        if (order == Order.SEQUENCE) {
            return whole instanceof List<?> sequence ? sequence.get((int) trip) : whole;
        }
        return Slices.row((Tensor) Objects.requireNonNull(whole), order == Order.FORWARD ? trip : limit - 1 - trip);
    }

    /** As {@link Collector#add}. */
    @Nullable
    Object collect(int position, @Nullable Object value, Caller caller) {
        return collectors.get(position).add(value, caller);
    }

    /** The guess is of one part. */
    Object result(int position, Guess guess) {
        return collectors.get(position).finish(guess);
    }
}
