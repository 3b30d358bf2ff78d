package dev.weft.runtime;

import dev.weft.fuse.Routine;
import dev.weft.kernel.KernelPrinter;
import dev.weft.memory.Storage;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tune.Results;
import dev.weft.tune.Subject;
import dev.weft.vm.Shape;
import java.lang.foreign.MemorySegment;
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
    private final MemorySegment[] expected;
    private final MemorySegment[] actual;
    private final List<Integer> outputs = new ArrayList<>();
    private final List<Storage> borrowed = new ArrayList<>();

    LaunchSubject(Engine engine, Candidates candidates, Launch launch, MemorySegment[] buffers, Shape sizes) {
        this.candidates = candidates;
        this.launch = launch;
        this.sizes = sizes;
        this.slots = launch.step.routine().slots();
        this.expected = buffers.clone();
        this.actual = buffers.clone();
        try (Version untuned = new Version(ScheduleHints.DEFAULT)) {
            for (int slot = 0; slot < slots.size(); slot++) {
                if (slots.get(slot).role() == Routine.Role.OUTPUT) {
                    outputs.add(slot);
                    for (MemorySegment[] own : List.of(expected, actual)) {
                        borrowed.add(engine.working().allocate(buffers[slot].byteSize()));
                        own[slot] = borrowed.getLast().segment();
                        Results.spoil(own[slot]);
                    }
                }
            }
            untuned.runOn(expected);
        } catch (RuntimeException failure) {
            close();
            throw failure;
        }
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
            }
        }

        void runOn(MemorySegment[] buffers) {
            prepare();
            Objects.requireNonNull(bound).runOn(buffers, Objects.requireNonNull(prepared));
        }

        @Override
        public boolean runAndCheck() {
            outputs.forEach(slot -> Results.spoil(actual[slot]));
            run();
            return outputs.stream()
                    .allMatch(slot -> Results.agree(slots.get(slot).type().element(), expected[slot], actual[slot]));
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
