package dev.weft.system.service;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.Main;
import dev.weft.system.Child;
import dev.weft.tensor.DataType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The memory limit, and memory over a long life. */
@EnabledOnOs(OS.LINUX)
class MemoryTest {
    /** All of it is resident from the start, so its growth can neither pass for a leak nor hide one. */
    private static final List<String> FIXED_HEAP =
            List.of("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC");

    @TempDir
    Path folder;

    @Test
    @Tag("large")
    void aRunOverTheLimitIsRefusedByNameAndASmallerOneServed() {
        Facts facts = Facts.of(Facts.child(List.of(), Cap.class));
        assertThat(facts.text("1 layers")).contains("output y", "float32[8192,256]", "memory limit is 4194304");
        assertThat(facts.text("3 layers"))
                .contains("intermediate tensors", "float32[2048,256]", "memory limit is 4194304");
    }

    private static Child.Result soak(Path model, String options) {
        List<String> arguments = new ArrayList<>(List.of("soak", model.toString()));
        arguments.addAll(List.of(options.split(" ", -1)));
        return Facts.child(FIXED_HEAP, Main.class, arguments.toArray(String[]::new))
                .run();
    }

    /** One model's weights, kept from every cycle, would be 150 MiB, and its workspace 200. */
    @Test
    @Tag("large")
    void twoHundredCyclesOfLoadAndCloseLeaveMemoryFlat() throws IOException {
        Path model = Files.write(folder.resolve("layers.onnx"), Models.layers(3));
        assertThat(soak(model, "--runs 200 --vary rows=500:512 --reload-every 1 --callers 2")
                        .succeeded()
                        .out())
                .contains("flat after 200 runs", "200 loads");
    }

    @Test
    @Tag("large")
    void aHundredThousandRunsOfChangingShapeLeaveMemoryFlat() throws IOException {
        Path model = Files.write(folder.resolve("layers.onnx"), Models.layers(2));
        assertThat(soak(model, "--runs 100000 --vary rows=1:16 --reload-every 0 --callers 2")
                        .succeeded()
                        .out())
                .contains("flat after 100000 runs of 16 shapes");
    }

    @Test
    @Tag("large")
    void soDoMoreShapesThanAModelKeepsPrograms() throws IOException {
        Path model = Files.writeString(folder.resolve("squares.tc"), Models.SQUARES);
        String out = soak(model, "--runs 100000 --vary N=1:1000 --shapes 262 --reload-every 0 --callers 2")
                .succeeded()
                .out();
        Matcher end = Pattern.compile("flat after 100000 runs of 262 shapes, 0 loads and (\\d+) compilations")
                .matcher(out);
        assertThat(end.find()).as(out).isTrue();
        assertThat(Integer.parseInt(end.group(1))).isGreaterThan(1500);
    }

    @Test
    @Tag("large")
    void aSoakFailsIfResultsChange() throws IOException {
        Onnx graph = new Onnx();
        graph.output("y", graph.node("RandomUniformLike", graph.input("x", DataType.FLOAT32, 8)));
        Child.Result result = soak(Files.write(folder.resolve("random.onnx"), graph.model()), "--for 10s");
        assertThat(result.status()).isEqualTo(1);
        assertThat(result.err()).contains("the results have changed");
    }

    /** The JVM would let 4 GiB of tensors wait for a collection, and the child drops 2. The bound follows the young generation. */
    @ParameterizedTest
    @Tag("large")
    @CsvSource({"auto, -XX:-DisableExplicitGC", "auto, -XX:+DisableExplicitGC", "jvm, -XX:+DisableExplicitGC"})
    void droppedOutputsDoNotPileUp(String target, String flag) {
        assertThat(Facts.of(Facts.child(List.of("-Xmx4g", "-Xmn64m", flag), Churn.class, target))
                        .number("peak MiB"))
                .isLessThan(900);
    }
}
