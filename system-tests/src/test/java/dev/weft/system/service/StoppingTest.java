package dev.weft.system.service;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An interrupt or a timeout ends a long run within 50 ms, and the model then gives the same bits as before. */
class StoppingTest {
    private static final double PROMISED_MILLIS = 50;

    private static final List<String> ALL = Stream.concat(
                    Arrays.stream(LongRuns.values()).map(LongRuns::name), Stream.of("COMPILING"))
            .toList();

    private static void assertStops(List<String> flags, String target, List<String> kinds) {
        List<String> arguments = new ArrayList<>(List.of(target));
        arguments.addAll(kinds);
        Facts facts = Facts.of(Facts.child(flags, Stopper.class, arguments.toArray(String[]::new)));
        assertThat(facts.values()).hasSizeGreaterThanOrEqualTo(2 * kinds.size());
        assertThat(facts.values().keySet())
                .allSatisfy(name -> assertThat(facts.number(name)).as(name).isBetween(0.0, PROMISED_MILLIS));
    }

    @Test
    void oneEndlessTileOnOneProcessorWithoutTheOptimisingCompiler() {
        assertStops(
                List.of("-XX:ActiveProcessorCount=1", "-XX:TieredStopAtLevel=1"), "auto", List.of("SUM_OF_FIXED_SIZE"));
    }

    @Test
    @Tag("large")
    void everyKindOfWorkOnTheBestTarget() {
        assertStops(List.of(), "auto", ALL);
    }

    /** The other kinds are the same Java on every target. */
    @Test
    @Tag("large")
    void kernelsAsScalarBytecode() {
        assertStops(
                List.of(),
                "jvm",
                List.of("PRODUCT", "SUM_OF_SYMBOLIC_SIZE", "INTEGER_DIVISIONS", "LOOP", "CONVOLUTION", "ATTENTION"));
    }

    @Test
    @Tag("large")
    void kernelsWithTheVectorApi() {
        assertStops(
                List.of("--add-modules", "jdk.incubator.vector"), "jvm", List.of("PRODUCT", "SUM_OF_SYMBOLIC_SIZE"));
    }
}
