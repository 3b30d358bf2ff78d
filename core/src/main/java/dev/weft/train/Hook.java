package dev.weft.train;

import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The methods of {@link Callback} that get a {@link Training}. A set of them is a {@code long} of their bits. */
@SuppressWarnings({"ImmutableEnumChecker", "EnumOrdinal"}) // The calls capture no state, and no set is stored.
enum Hook {
    SETUP_BEGIN("onSetupBegin", Callback::onSetupBegin),
    LAYER_SETUP_BEGIN("onSetupBegin", LayerView.class, Callback::onSetupBegin),
    LAYER_SETUP_END("onSetupEnd", LayerView.class, Callback::onSetupEnd),
    SETUP("setup", Callback::setup),
    SETUP_END("onSetupEnd", Callback::onSetupEnd),
    TRAIN_BEGIN("onTrainBegin", Callback::onTrainBegin),
    TRAIN_END("onTrainEnd", Callback::onTrainEnd),
    PHASE_END("onPhaseEnd", Callback::onPhaseEnd),
    EPOCH_BEGIN("onEpochBegin", Callback::onEpochBegin),
    EPOCH_END("onEpochEnd", Callback::onEpochEnd),
    BATCH_BEGIN("onBatchBegin", Callback::onBatchBegin),
    BATCH_END("onBatchEnd", Callback::onBatchEnd),
    FORWARD_BEGIN("onForwardPropBegin", Callback::onForwardPropBegin),
    LAYER_FORWARD_BEGIN("onForwardPropBegin", LayerView.class, Callback::onForwardPropBegin),
    LAYER_FORWARD_END("onForwardPropEnd", LayerView.class, Callback::onForwardPropEnd),
    FORWARD_END("onForwardPropEnd", Callback::onForwardPropEnd),
    BACKWARD_BEGIN("onBackwardPropBegin", Callback::onBackwardPropBegin),
    LAYER_BACKWARD_BEGIN("onBackwardPropBegin", LayerView.class, Callback::onBackwardPropBegin),
    LAYER_BACKWARD_END("onBackwardPropEnd", LayerView.class, Callback::onBackwardPropEnd),
    BACKWARD_END("onBackwardPropEnd", Callback::onBackwardPropEnd),
    OPTIMIZE_BEGIN("onOptimizeBegin", Callback::onOptimizeBegin),
    WEIGHTS_OPTIMIZE_BEGIN("onOptimizeBegin", Weights.class, Callback::onOptimizeBegin),
    WEIGHTS_OPTIMIZE_END("onOptimizeEnd", Weights.class, Callback::onOptimizeEnd),
    OPTIMIZE_END("onOptimizeEnd", Callback::onOptimizeEnd),
    VALIDATION_BEGIN("onValidationBegin", Callback::onValidationBegin),
    VALIDATION_END("onValidationEnd", Callback::onValidationEnd),
    TEST_BEGIN("onTestBegin", Callback::onTestBegin),
    TEST_END("onTestEnd", Callback::onTestEnd),
    BATCH_EVALUATE_BEGIN("onBatchEvaluateBegin", Callback::onBatchEvaluateBegin),
    BATCH_EVALUATE_END("onBatchEvaluateEnd", Callback::onBatchEvaluateEnd),
    EVALUATE_FORWARD_BEGIN("onEvaluateForwardPropBegin", Callback::onEvaluateForwardPropBegin),
    LAYER_EVALUATE_FORWARD_BEGIN("onEvaluateForwardPropBegin", LayerView.class, Callback::onEvaluateForwardPropBegin),
    LAYER_EVALUATE_FORWARD_END("onEvaluateForwardPropEnd", LayerView.class, Callback::onEvaluateForwardPropEnd),
    EVALUATE_FORWARD_END("onEvaluateForwardPropEnd", Callback::onEvaluateForwardPropEnd);

    interface Call<T extends @Nullable Object> {
        void on(Callback callback, Training training, T subject);
    }

    final String method;
    final long bit = 1L << ordinal();
    final Call<@Nullable Object> call;

    private final Class<?>[] parameters;

    Hook(String method, BiConsumer<Callback, Training> call) {
        this.method = method;
        this.parameters = new Class<?>[] {Training.class};
        this.call = (callback, training, _) -> call.accept(callback, training);
    }

    <T> Hook(String method, Class<T> type, Call<T> call) {
        this.method = method;
        this.parameters = new Class<?>[] {Training.class, type};
        this.call = (callback, training, subject) ->
                call.on(callback, training, Objects.requireNonNull(type.cast(subject)));
    }

    boolean isIn(long hooks) {
        return (hooks & bit) != 0;
    }

    static long setOf(Hook... hooks) {
        long set = 0;
        for (Hook hook : hooks) {
            set |= hook.bit;
        }
        return set;
    }

    static long overriddenBy(Callback callback) {
        long set = 0;
        for (Hook hook : values()) {
            try {
                Class<?> owner = callback.getClass()
                        .getMethod(hook.method, hook.parameters)
                        .getDeclaringClass();
                set |= owner == Callback.class ? 0 : hook.bit;
            } catch (NoSuchMethodException missing) {
                throw new IllegalStateException(missing);
            }
        }
        return set;
    }
}
