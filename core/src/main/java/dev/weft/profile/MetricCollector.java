package dev.weft.profile;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Measures something besides time around each call. Several calls are open at once, so what belongs to one call lives
 * in its token. Whoever makes a collector closes it.
 */
public interface MetricCollector extends AutoCloseable {
    /** Called before measuring, perhaps more than once. Costly set-up goes here. */
    default void init(List<DeviceId> devices) {}

    /** Returns a token for {@link #stop}, or null if this collector does not measure the device. */
    @Nullable
    Object start(DeviceId device);

    /** What happened since the token was made, by column name. What could not be measured is left out. */
    Map<String, Metric> stop(Object token);

    @Override
    default void close() {}
}
