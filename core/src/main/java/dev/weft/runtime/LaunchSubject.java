package dev.weft.runtime;

import dev.weft.fuse.Routine;
import dev.weft.kernel.KernelPrinter;
import dev.weft.memory.Storage;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.tune.Results;
import dev.weft.tune.Subject;
import dev.weft.vm.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A launch to tune, on the inputs that a run has just brought to it. Its trials write to memory of their own. */
final class LaunchSubject implements Subject, AutoCloseable {
    private final Candidates candidates;
    private final Launch launch;
    private final Shape sizes;
    private final List<Routine.Slot> slots;
    private final @Nullable Tensor[] expected;
    private final @Nullable Tensor[] actual;
    private final List<Integer> outputs = new ArrayList<>();
    private final List<Storage> borrowed = new ArrayList<>();

    LaunchSubject(Engine engine, Candidates candidates, Launch launch, @Nullable Tensor[] tensors, Shape sizes) {
        this.candidates = candidates;
        this.launch = launch;
        this.sizes = sizes;
        this.slots = launch.step.routine().slots();
        this.expected = tensors.clone();
        this.actual = tensors.clone();
        try (Version untuned = new Version(ScheduleHints.DEFAULT)) {
            for (int slot = 0; slot < slots.size(); slot++) {
                if (slots.get(slot).role() == Routine.Role.INPUT) {
                    // So that no trial pays for a copy to a GPU.
                    expected[slot] = engine.resident(Objects.requireNonNull(tensors[slot]));
                    actual[slot] = expected[slot];
                } else if (slots.get(slot).role() == Routine.Role.OUTPUT) {
                    outputs.add(slot);
                    for (@Nullable Tensor[] own : List.of(expected, actual)) {
                        borrowed.add(engine.working()
                                .allocate(Objects.requireNonNull(tensors[slot]).byteSize()));
                        own[slot] = Weights.bytesOf(borrowed.getLast());
                        spoil(borrowed.getLast());
                    }
                }
            }
            untuned.runOn(expected);
        } catch (RuntimeException failure) {
            close();
            throw failure;
        }
    }

    private static Storage storage(@Nullable Tensor[] tensors, int slot) {
        return TensorAccess.storageOf(Objects.requireNonNull(tensors[slot]));
    }

    private static void spoil(Storage output) {
        output.forget();
        Results.spoil(output.segment());
        output.send();
    }

    @Override
    public Trial compile(ScheduleHints hints) {
        return new Version(hints);
    }

    @Override
    public void close() {
        borrowed.forEach(Storage::release);
    }

    private final class Version implements Trial {
        private final Binary binary;
        private @Nullable Launch bound;
        private Launch.@Nullable Prepared prepared;

        Version(ScheduleHints hints) {
            this.binary = candidates.compile(launch, hints);
        }

        @Override
        public Object code() {
            if (binary instanceof DeviceCode device) {
                return device.grid.passes().stream()
                        .map(pass -> List.of(
                                KernelPrinter.print(pass.kernel().kernel()),
                                pass.kernel().threads(),
                                pass.blocks()))
                        .toList();
            }
            return List.of(
                    KernelPrinter.print(binary.plan().kernel()), binary.plan().tileCount());
        }

        @Override
        public void run() {
            runOn(actual);
        }

        @Override
        public void prepare() {
            if (bound == null) {
                bound = candidates.bind(launch, binary);
                prepared = bound.prepare(sizes);
                if (binary instanceof DeviceCode) {
                    // Both Weft and a driver leave some of the building to the first launch.
                    bound.runOn(actual, prepared);
                }
            }
        }

        void runOn(@Nullable Tensor[] tensors) {
            prepare();
            Objects.requireNonNull(bound).runOn(tensors, Objects.requireNonNull(prepared));
        }

        @Override
        public boolean runAndCheck() {
            outputs.forEach(slot -> spoil(storage(actual, slot)));
            run();
            return outputs.stream()
                    .allMatch(slot -> Results.agree(
                            slots.get(slot).type().element(),
                            storage(expected, slot).peek(),
                            storage(actual, slot).peek()));
        }

        @Override
        public boolean isBytecode() {
            return binary.target().equals("jvm");
        }

        @Override
        public void close() {
            binary.closer().run();
        }
    }
}
