package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Phases, epochs and batches, with the hooks between them. */
final class Loop {
    record Batching(int size, boolean shuffle, long seed) {}

    /** A phase whose data and patterns have been checked. */
    private record Ready(Phase phase, Feed data, @Nullable Feed validation, List<Weights> updated) {}

    final Batching batching;

    /** Of the present phase. */
    boolean validates;

    private final Training training;
    private final Hooks hooks;

    /** Phases are numbered through all calls, so that a program that starts again skips those that it had finished. */
    private long phasesBegun;

    // Where the run is, besides the contexts. A snapshot holds these.
    private long phaseNumber;
    private long examples;
    private long firstEpoch;
    private long firstStep;
    private long startNanos;

    Loop(Training training, Batching batching) {
        this.training = training;
        this.hooks = training.hooks;
        this.batching = batching;
    }

    /** Checks all that can be known of the data before a step. */
    Feed feed(Dataset data, String role) {
        Feed feed = new Feed(data, role, training.learner.trainable.inputs(), batching.size, training.learner.engine);
        Labelling labelling = Labelling.NONE;
        for (long number : feed.numbersOfEachSize()) {
            Feed.Batch batch = feed.fetch(number);
            try {
                labelling = training.learner.check(batch);
            } catch (WeftException misfit) {
                throw feed.fault(misfit);
            }
            feed.checkLabels(batch, labelling);
        }
        feed.checkLabels(labelling);
        return feed;
    }

    private Ready prepare(Phase phase) {
        Feed data = feed(phase.data, "the training data");
        if (data.size == 0) {
            throw data.fault("there are no examples");
        }
        Feed validation = phase.validation == null ? null : feed(phase.validation, "the validation data");
        Set<String> frozen = training.network().matching(phase.frozen);
        List<Weights> updated = new ArrayList<>(training.weights().reversed());
        updated.removeIf(weights -> weights.cell == null || frozen.contains(weights.name()));
        if (updated.isEmpty()) {
            throw new WeftException("there is nothing to train: the network has no parameter that is not frozen");
        }
        return new Ready(phase, data, validation == null || validation.size == 0 ? null : validation, updated);
    }

    /** Checks the phases, and gives what runs them. */
    Runnable training(List<Phase> phases) {
        List<Ready> ready = phases.stream().map(this::prepare).toList();
        long first = phasesBegun;
        long resumed = training.isResuming() ? phaseNumber - first : 0;
        if (training.isResuming() && resumed < ready.size() && ready.get((int) resumed).data.size != examples) {
            Feed data = ready.get((int) resumed).data;
            throw data.fault("there are " + data.size + " examples, but the checkpoint is of a run on " + examples);
        }
        return () -> {
            phasesBegun += ready.size();
            if (resumed < ready.size()) {
                train(ready, first, (int) resumed);
            }
        };
    }

    private void train(List<Ready> phases, long firstNumber, int start) {
        ExecutionContext context = training.context();
        Hook resumed = training.restart.hook();
        if (resumed == null) {
            context.setEarlyStop(false);
        }
        enter(phases.get(start));
        hooks.fire(Hook.TRAIN_BEGIN);
        if (resumed == Hook.TRAIN_END) {
            training.restart.finish();
        }
        for (int position = start; position < phases.size(); position++) {
            Ready ready = phases.get(position);
            enter(ready);
            if (resumed == null || position > start) {
                begin(ready, firstNumber + position);
            }
            long epochBefore = context.epoch();
            runEpochs(ready);
            training.restart.finish();
            boolean endedBefore = resumed == Hook.TRAIN_END && position == start && context.epoch() == epochBefore;
            if (phases.size() > 1 && !endedBefore) {
                hooks.fire(Hook.PHASE_END);
            }
            if (context.earlyStop()) {
                break;
            }
        }
        hooks.fire(Hook.TRAIN_END);
    }

    private void enter(Ready ready) {
        validates = ready.validation != null;
        training.context().setBatchCount(ready.data.batchCount());
        training.weights().forEach(weights -> weights.frozenInPhase = true);
        ready.updated.forEach(weights -> weights.frozenInPhase = false);
    }

    private void begin(Ready ready, long number) {
        phaseNumber = number;
        examples = ready.data.size;
        firstEpoch = training.context().epoch();
        firstStep = training.context().step();
        startNanos = System.nanoTime();
        if (!Double.isNaN(ready.phase.learningRate)) {
            training.setLearningRate(ready.phase.learningRate);
        }
    }

    private void runEpochs(Ready ready) {
        ExecutionContext context = training.context();
        if (training.restart.hook() == Hook.VALIDATION_BEGIN) {
            validate(ready);
            training.restart.finish();
        }
        while (goesOn(ready.phase)) {
            if (!training.isResuming()) {
                context.beginPass();
            }
            if (batching.shuffle) {
                ready.data.shuffle(batching.seed, context.epoch());
            }
            hooks.fire(Hook.EPOCH_BEGIN);
            while (context.batch() < context.batchCount() && goesOn(ready.phase)) {
                learn(ready);
            }
            context.countEpoch();
            hooks.fire(Hook.EPOCH_END);
            validate(ready);
        }
    }

    /** A snapshot that is being resumed was taken after the stop flag and the clock had been looked at. */
    private boolean goesOn(Phase phase) {
        ExecutionContext context = training.context();
        return !phase.isOver(context.epoch() - firstEpoch, context.step() - firstStep)
                && (training.isResuming()
                        || !(context.earlyStop() || phase.isOutOfTime((System.nanoTime() - startNanos) / 1e9)));
    }

    private void learn(Ready ready) {
        Interrupts.check();
        ExecutionContext context = training.context();
        hooks.decideFor(context.step());
        hooks.fire(Hook.BATCH_BEGIN);
        Feed.Batch batch = ready.data.fetch(context.batch());
        Learner.Compiled compiled = training.learner.learning(batch, ready.updated, hooks.wanted());
        ready.data.checkLabels(batch, compiled.labelling());
        training.learner.setStep(context.step());
        training.batch = batch;
        try {
            try (BatchRun run = new BatchRun(training, compiled, batch)) {
                run.learn(ready.updated);
            }
            context.countStep();
            hooks.fire(Hook.BATCH_END);
        } finally {
            training.batch = null;
        }
    }

    private void validate(Ready ready) {
        if (ready.validation != null) {
            evaluate(ready.validation, Mode.VALIDATION, Hook.VALIDATION_BEGIN, Hook.VALIDATION_END);
            if (training.context(Mode.VALIDATION).earlyStop()) {
                training.context(Mode.VALIDATION).setEarlyStop(false);
                training.context().setEarlyStop(true);
            }
        }
    }

    void test(Feed data) {
        training.renewContext(Mode.TESTING);
        if (data.size > 0) {
            evaluate(data, Mode.TESTING, Hook.TEST_BEGIN, Hook.TEST_END);
        }
    }

    private void evaluate(Feed data, Mode mode, Hook begin, Hook end) {
        Mode outerMode = training.mode;
        Feed.Batch outerBatch = training.batch;
        training.mode = mode;
        try {
            ExecutionContext context = training.context();
            context.setBatchCount(data.batchCount());
            context.beginPass();
            training.batch = null;
            hooks.fire(begin);
            while (context.batch() < context.batchCount() && !(mode == Mode.TESTING && context.earlyStop())) {
                Interrupts.check();
                hooks.fire(Hook.BATCH_EVALUATE_BEGIN);
                Feed.Batch batch = data.fetch(context.batch());
                Learner.Compiled compiled = training.learner.evaluating(batch, false, hooks.wanted());
                data.checkLabels(batch, compiled.labelling());
                training.batch = batch;
                try (BatchRun run = new BatchRun(training, compiled, batch)) {
                    run.evaluate();
                }
                context.countStep();
                hooks.fire(Hook.BATCH_EVALUATE_END);
                training.batch = null;
            }
            context.countEpoch();
            hooks.fire(end);
        } finally {
            training.mode = outerMode;
            training.batch = outerBatch;
        }
    }

    void write(DataOutput out) throws IOException {
        for (long value : new long[] {phaseNumber, examples, firstEpoch, firstStep, System.nanoTime() - startNanos}) {
            out.writeLong(value);
        }
    }

    void read(DataInput in) throws IOException {
        phaseNumber = in.readLong();
        examples = in.readLong();
        firstEpoch = in.readLong();
        firstStep = in.readLong();
        startNanos = System.nanoTime() - in.readLong();
    }
}
