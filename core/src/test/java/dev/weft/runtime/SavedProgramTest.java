package dev.weft.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.WeftException;
import dev.weft.format.Edits;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.vm.Executable;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Seeded graphs, saved and loaded as they are and after edits, between guard pages. A stray access kills the JVM. */
class SavedProgramTest {
    private static final long FIRST_SEED = Long.getLong("weft.random.first", 0);
    private static final long SEEDS = Long.getLong("weft.random.count", 40);
    private static final int EDITS_PER_SEED = 120;
    private static final long[] WILD = {0, 1, -1, 2, 1000, -1000, 1L << 40, 1L << 62, Long.MAX_VALUE, Long.MIN_VALUE};

    private static Program link(Executable executable, Engine engine) {
        KernelModule.of(executable).link(engine);
        return new Program(executable, null, null);
    }

    private static Target targetFor(long seed) {
        List<Target> targets = Targets.usable();
        return new GuardedTarget(targets.get((int) (seed % targets.size())));
    }

    @Test
    void aLoadedProgramHasTheSameResultsAndSavesAsTheSameBytes() {
        for (long seed = FIRST_SEED; seed < FIRST_SEED + 3 * SEEDS; seed++) {
            RandomGraph random = new RandomGraph(seed);
            try (Engine engine = new Engine(targetFor(seed), 1)) {
                Program program = engine.compile(random.graph, new ScheduleHints(List.of(seed % 3), 0, seed % 7 != 0));
                byte[] file = Edits.save(program.listing().executable());
                Executable loaded = Edits.load(file);
                assertThat(Edits.save(loaded)).isEqualTo(file);
                Agreement.assertAgree(
                        program.run(random.inputs), link(loaded, engine).run(random.inputs), 0, random.graph::toString);
            }
        }
    }

    @Test
    void anEditedFileIsRefusedOrRunsSafely() {
        int refusedAtLoad = 0;
        int refusedLater = 0;
        int ran = 0;
        for (long seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
            RandomGraph graph = new RandomGraph(seed);
            Random random = new Random(seed);
            try (Engine engine = new Engine(targetFor(seed), 1)) {
                // It stays reachable, so that the kernels which an edit leaves alone are not generated again.
                Program original = engine.compile(graph.graph, ScheduleHints.DEFAULT);
                for (int edit = 0; edit < EDITS_PER_SEED; edit++) {
                    byte[] file = edited(Edits.save(original.listing().executable()), random);
                    boolean loaded = false;
                    try {
                        Executable executable = Edits.load(file);
                        loaded = true;
                        link(executable, engine).run(graph.inputs);
                        ran++;
                    } catch (WeftException refusal) {
                        refusedAtLoad += loaded ? 0 : 1;
                        refusedLater += loaded ? 1 : 0;
                    } catch (RuntimeException | VerifyError | AssertionError fault) {
                        throw new AssertionError(
                                "seed " + seed + ", file " + HexFormat.of().formatHex(file), fault);
                    }
                }
            }
        }
        assertThat(List.of(refusedAtLoad, refusedLater, ran)).allMatch(count -> count > SEEDS);
    }

    /** Mostly small changes to small numbers, which leave the rest readable, and mostly among the kernels. */
    private static byte[] edited(byte[] file, Random random) {
        byte[] description = Edits.description(file);
        int kernels = new String(description, StandardCharsets.ISO_8859_1).indexOf("weft.Kernels");
        for (int changes = random.nextInt(4) == 0 ? 2 : 1; changes > 0; changes--) {
            int position = random.nextInt(random.nextInt(4) == 0 ? 0 : kernels, description.length);
            switch (random.nextInt(5)) {
                case 0 -> description = Edits.withNumber(description, position, WILD[random.nextInt(WILD.length)]);
                case 1 -> description[position] ^= (byte) (1 << random.nextInt(8));
                default -> description[position] += (byte) (2 * random.nextInt(-2, 4));
            }
        }
        return Edits.withDescription(file, description);
    }
}
