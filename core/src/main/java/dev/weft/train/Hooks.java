package dev.weft.train;

import dev.weft.WeftException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Calls the callbacks, and knows which hooks anybody wants. */
final class Hooks {
    private static final long IN_TRAINING_BATCH = Hook.setOf(
            Hook.BATCH_BEGIN,
            Hook.BATCH_END,
            Hook.FORWARD_BEGIN,
            Hook.FORWARD_END,
            Hook.LAYER_FORWARD_BEGIN,
            Hook.LAYER_FORWARD_END,
            Hook.BACKWARD_BEGIN,
            Hook.BACKWARD_END,
            Hook.LAYER_BACKWARD_BEGIN,
            Hook.LAYER_BACKWARD_END,
            Hook.OPTIMIZE_BEGIN,
            Hook.OPTIMIZE_END,
            Hook.WEIGHTS_OPTIMIZE_BEGIN,
            Hook.WEIGHTS_OPTIMIZE_END);

    final List<Callback> callbacks;

    private final Training training;
    private final long[] overridden;
    private final long[] due;
    private long wanted;

    /** The hook that is being called, and the position of the callback that has it. */
    @Nullable
    Hook current;

    int caller;

    Hooks(Training training, List<Callback> callbacks) {
        this.training = training;
        this.callbacks = List.copyOf(callbacks);
        this.overridden = callbacks.stream().mapToLong(Hook::overriddenBy).toArray();
        this.due = new long[overridden.length];
        decideFor(0);
    }

    /** Once for each training batch, so that a begin and its end come together. */
    void decideFor(long step) {
        wanted = 0;
        for (int position = 0; position < due.length; position++) {
            boolean skips = step % callbacks.get(position).batchInterval() != 0;
            due[position] = overridden[position] & ~(skips ? IN_TRAINING_BATCH : 0);
            wanted |= due[position];
        }
    }

    long wanted() {
        return wanted;
    }

    void fire(Hook hook) {
        fire(hook, null);
        training.restart.afterHook(hook);
    }

    void fire(Hook hook, @Nullable Object subject) {
        if (!hook.isIn(wanted)) {
            return;
        }
        // A hook may run a test, which has hooks of its own.
        Hook outer = current;
        int outerCaller = caller;
        try {
            for (int position = 0; position < due.length; position++) {
                if (hook.isIn(due[position])) {
                    current = hook;
                    caller = position;
                    try {
                        hook.call.on(callbacks.get(position), training, subject);
                    } catch (RuntimeException | AssertionError thrown) {
                        throw failure(
                                callbacks.get(position),
                                hook.method + (subject == null ? "" : " of " + subject),
                                thrown);
                    }
                    training.restart.afterCallback(hook, position);
                }
            }
        } finally {
            current = outer;
            caller = outerCaller;
        }
    }

    static WeftException failure(Callback callback, String hook, Throwable thrown) {
        String cause = thrown instanceof WeftException ? thrown.getMessage() : thrown.toString();
        return new WeftException("callback " + callback.name() + " in " + hook + ": " + cause, thrown);
    }

    /** Every callback is told, whatever the others throw. */
    void tellOf(Throwable failure) {
        for (Callback callback : callbacks) {
            try {
                callback.onFailure(training, failure);
            } catch (RuntimeException also) {
                if (!also.equals(failure)) {
                    failure.addSuppressed(also);
                }
            }
        }
    }

    /** Every callback is closed, whatever the others throw. */
    void close() {
        WeftException first = null;
        for (Callback callback : callbacks) {
            try {
                callback.close();
            } catch (RuntimeException thrown) {
                if (first == null) {
                    first = failure(callback, "close", thrown);
                } else {
                    first.addSuppressed(thrown);
                }
            }
        }
        if (first != null) {
            throw first;
        }
    }
}
