package dev.weft;

import dev.weft.fuse.Routine;
import dev.weft.runtime.Candidates;
import dev.weft.runtime.Engine;
import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tc.Definition;
import dev.weft.tc.Specialization;
import dev.weft.tc.Specialization.Signature;
import dev.weft.tensor.Tensor;
import dev.weft.tune.KernelKey;
import dev.weft.tune.Results;
import dev.weft.tune.Search;
import dev.weft.tune.Space;
import dev.weft.tune.Subject;
import dev.weft.tune.TuningCache;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Tunes a def as a whole: a candidate is one set of mapping options for all its kernels, and decides their fusion too. */
final class DefinitionTuner implements Subject {
    private final Engine engine;
    private final Mapping mapping;
    private final Definition definition;
    private final List<Tensor> inputs;
    private final Signature signature;
    private final Specialization specialization;
    private final List<Routine> routines;
    private final KernelKey key;
    private final TuningCache cache;
    private final List<Tensor> expected = new ArrayList<>();
    private final List<Tensor> actual = new ArrayList<>();

    DefinitionTuner(Engine engine, Definition definition, List<Tensor> inputs) {
        this.engine = engine;
        this.mapping = Mapping.of(engine);
        this.definition = definition;
        this.inputs = new ArrayList<>(inputs);
        this.signature = Signature.of(definition, inputs);
        this.specialization = new Specialization(definition, signature);
        this.routines = Candidates.routinesOf(specialization.continuingGraph());
        this.key = KernelKey.of(routines);
        this.cache = engine.tuned().cache();
    }

    /** The winner of an earlier search, or the default. A lone kernel finds its own, so that it is saved as tuned. */
    ScheduleHints cached() {
        return earlier().stream()
                .findFirst()
                .filter(hints -> routines.size() > 1 || !hints.chain())
                .orElse(ScheduleHints.DEFAULT);
    }

    private List<ScheduleHints> earlier() {
        return cache.find(engine.tuned().platform(), key);
    }

    List<Tuning.Candidate> tune(Tuning tuning) {
        cache.requireWritable();
        MappingOptions fixed = tuning.fixed();
        Consumer<String> progress = tuning.reporter(engine);
        long start = tuning.settings().clock().getAsLong();
        Search.Outcome outcome;
        try {
            // No candidate's time includes a copy to a GPU.
            inputs.replaceAll(engine::resident);
            program(ScheduleHints.DEFAULT).run(inputs, expected);
            expected.forEach(output -> actual.add(engine.resident(output.copy())));
            long spent = tuning.settings().clock().getAsLong() - start;
            outcome = new Search(this, space(fixed), tuning.settings(), () -> progress.accept(definition.name()))
                    .run(mapping.hintsOf(fixed), starts(tuning), tuning.budget().toNanos() - spent);
        } catch (WeftException failure) {
            if (!Thread.currentThread().isInterrupted()) {
                throw failure;
            }
            outcome = null;
        }
        engine.requireOpenForTuning();
        if (outcome == null) {
            return List.of();
        }
        // A winner among fixed options has not met the default.
        if (outcome.complete() && Arrays.stream(MappingSetting.values()).noneMatch(fixed::isSet)) {
            cache.save(engine.tuned().platform(), Map.of(key, outcome.ranking()));
        }
        return outcome.ranking().stream()
                .limit(tuning.best())
                .<Tuning.Candidate>map(found -> new Tuning.TimedOptions(
                        mapping.optionsOf(found.hints()).overriddenBy(fixed), Duration.ofNanos(found.nanoseconds())))
                .toList();
    }

    private Space space(MappingOptions fixed) {
        // A def is compiled for exact sizes, and so has no symbols.
        Map<Parameter, Long> choices = Candidates.choices(engine, routines, _ -> 0);
        choices.put(Parameter.FUSION, Parameter.OFF);
        choices.put(Parameter.CHAINS, Parameter.OFF);
        choices.keySet().removeIf(parameter -> !mapping.isFree(parameter, fixed));
        return new Space(choices);
    }

    private List<ScheduleHints> starts(Tuning tuning) {
        List<MappingOptions> starts = new ArrayList<>();
        earlier().forEach(hints -> starts.add(mapping.optionsOf(hints)));
        starts.addAll(Math.min(1, starts.size()), tuning.starts());
        return starts.stream()
                .map(options -> mapping.hintsOf(options.overriddenBy(tuning.fixed())))
                .toList();
    }

    /** Without hints it would take tuned parameters from the cache, so it is given one that changes nothing. */
    private CompiledDefinition program(ScheduleHints hints) {
        return new CompiledDefinition(
                definition, signature, engine, hints.isDefault() ? hints.with(Parameter.BYTES, Long.MAX_VALUE) : hints);
    }

    @Override
    public Trial compile(ScheduleHints hints) {
        CompiledDefinition program = program(hints);
        return new Trial() {
            @Override
            public Object code() {
                return Candidates.codeOf(program.program());
            }

            @Override
            public void prepare() {
                if (engine.isOnGpu()) {
                    // The first run builds the kernels.
                    run();
                }
            }

            @Override
            public void run() {
                program.runInto(inputs, actual);
            }

            @Override
            public boolean runAndCheck() {
                List<Tensor> outputs = actual;
                if (specialization.continued().isEmpty()) {
                    actual.forEach(output -> Results.spoil(output.data()));
                } else {
                    // A reduction that continues from its output must start where the untuned one did.
                    outputs = new ArrayList<>();
                }
                program.run(inputs, outputs);
                boolean agree = true;
                for (int position = 0; position < outputs.size(); position++) {
                    Tensor wanted = expected.get(position);
                    agree &= Results.agree(
                            wanted.type(), wanted.data(), outputs.get(position).data());
                }
                // Reading them has moved them off a GPU.
                actual.replaceAll(engine::resident);
                return agree;
            }

            @Override
            public boolean isBytecode() {
                return Candidates.hasBytecode(engine, routines);
            }

            @Override
            public void close() {
                // The engine frees a program's code once it is garbage.
            }
        };
    }
}
