package dev.weft.runtime;

import static dev.weft.runtime.Graphs.quarters;
import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.device.Devices;
import dev.weft.graph.Scalars;
import dev.weft.kernel.GridMachine;
import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;

/**
 * {@link Lockstep} and OpenCL spell the statement for tensor cores out by its documented layout. That tests the indexing
 * around it, and only a card tests the instruction.
 */
@Tag("thorough")
class GridContractionTest {
    @Nested
    class InLockstep extends GridContractionContract {
        @Override
        @Nullable
        String target() {
            return null;
        }

        @Test
        void anyOptionsAreRight() {
            for (long seed = 0; seed < Long.getLong("weft.lockstep.count", 100) / 8; seed++) {
                Random random = new Random(seed * 7919);
                ScheduleHints hints =
                        RandomHints.of(seed).with(Parameter.FUSION, 0).with(Parameter.CHAINS, 0);
                if (seed % 3 == 0) {
                    hints = hints.with(Parameter.ROWS, 0).with(Parameter.COLUMNS, 0);
                }
                GridMachine machine = random.nextInt(3) == 0 ? TF32 : PLAIN;
                boolean leftT = random.nextBoolean();
                boolean rightT = random.nextBoolean();
                try (Subject product = new Subject(product(FLOAT32, leftT, rightT), machine, hints.toString());
                        Subject attention = new Subject(Graphs.attention(1, 12), PLAIN, hints.toString())) {
                    long room = hints.values().getOrDefault(Parameter.BYTES, machine.sharedBytes());
                    for (Subject subject : List.of(product, attention)) {
                        assertThat(subject.kernels()).allMatch(kernel -> kernel.sharedBytes() <= room);
                    }
                    int rows = 1 + random.nextInt(random.nextBoolean() ? 8 : 40);
                    multiplies(product, FLOAT32, leftT, rightT, rows, random.nextInt(40), 1 + random.nextInt(40));
                    attends(attention, 1 + random.nextInt(20), random.nextInt(24), 2e-6);
                } catch (RuntimeException | AssertionError failure) {
                    throw new AssertionError("seed " + seed + " with " + hints, failure);
                }
            }
        }
    }

    @Nested
    class OnOpenCl extends GridContractionContract {
        /** PoCL takes a second or two to build each kernel. */
        @BeforeEach
        void runsOnlyASampleUnlessAsked(TestInfo test) {
            assumeTrue(
                    test.getTags().contains(SAMPLE) || Boolean.getBoolean("weft.contractions.all"),
                    "-Dweft.contractions.all=true runs this");
        }

        @Override
        String target() {
            Devices.openCl();
            return "opencl";
        }

        @Test
        void attentionReadsNoTileAfterTheLastVisibleKey() {
            Tensor bias = filled(FLOAT32, key -> Scalars.fromDouble(FLOAT32, key < 10 ? 0 : -Float.MAX_VALUE), 1, 70);
            Tensor values =
                    filled(FLOAT32, at -> Scalars.fromDouble(FLOAT32, at < 64 * 12 ? 1 : Double.NaN), 1, 70, 12);
            try (Subject subject = new Subject(Graphs.attention(1, 12), PLAIN, "default")) {
                List<Tensor> inputs =
                        List.of(quarters(FLOAT32, 1, 1, 3, 12), quarters(FLOAT32, 2, 1, 70, 12), values, bias);
                assertThat(subject.program.run(inputs).getFirst().toDoubleArray())
                        .doesNotContain(Double.NaN);
            }
        }
    }

    @Nested
    @Tag("cuda")
    class OnCuda extends GridContractionContract {
        @Override
        String target() {
            Devices.cuda();
            return "cuda";
        }
    }
}
