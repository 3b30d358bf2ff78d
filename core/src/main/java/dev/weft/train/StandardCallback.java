package dev.weft.train;

import dev.weft.WeftException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** One of {@link Callbacks}. Its text form says all that it was built from, so a copy is made from that. */
abstract class StandardCallback extends Callback {
    /** Where its text goes, if it has any. */
    final Consumer<String> lines;

    private final String name;
    private final Map<String, Object> settings;

    StandardCallback(String name, Map<String, Object> settings) {
        this(name, settings, 1, _ -> {});
    }

    StandardCallback(String name, Map<String, Object> settings, int batchInterval, Consumer<String> lines) {
        super(batchInterval);
        this.name = name;
        this.settings = settings;
        this.lines = lines;
        settings.forEach((field, value) -> {
            for (Object item : value instanceof List<?> list ? list : List.of(value)) {
                if (item instanceof Number number) {
                    double size = number.doubleValue();
                    require(size >= 0 && Double.isFinite(size), field, "finite and at least 0");
                }
            }
        });
    }

    @Override
    public final String name() {
        return name;
    }

    @Override
    public Callback copy() {
        return Callbacks.parse(asText(), lines).getFirst();
    }

    @Override
    protected final Map<String, Object> settings() {
        return settings;
    }

    final void require(boolean condition, String field, String expected) {
        if (!condition) {
            throw new WeftException(name + ": " + field + " must be " + expected + ", but is " + settings.get(field));
        }
    }

    /** Names the pass that has just ended. Validation goes by the epochs of training. */
    static String pass(Training training) {
        Mode mode = training.context().mode();
        return mode == Mode.TESTING
                ? "test"
                : mode + " epoch " + training.context(Mode.TRAINING).epoch();
    }
}
