package dev.weft.target.jvm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.graph.Expr;
import dev.weft.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The target in JVMs that are started differently from this one, none of them with native access. */
class JvmOptionsTest {
    @ParameterizedTest
    @CsvSource({
        "-Xmixed, without --add-modules",
        "--add-modules=jdk.incubator.vector, vector",
        "--add-modules=jdk.incubator.vector -XX:TieredStopAtLevel=1, optimising compiler is off",
        "--add-modules=jdk.incubator.vector -Xint, optimising compiler is off"
    })
    void runsAndUnloadsAKernel(String options, String description) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(options.split(" ", -1)));
        command.addAll(List.of("--illegal-native-access=deny", "-Xlog:class+unload"));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), Square.class.getName()));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
        assertThat(output).containsPattern("9.0 by .*" + description).containsPattern("unloading class .*Kernel_map");
    }

    static final class Square {
        private Square() {}

        public static void main(String[] arguments) {
            JvmTarget target = new JvmTarget();
            Expr x = MapKernel.operand(DataType.FLOAT32, 0);
            try (Arena arena = Arena.ofConfined();
                    MapKernel kernel = new MapKernel(target, x.times(x))) {
                MemorySegment data = arena.allocate(ValueLayout.JAVA_FLOAT, Frame.MAX_LANES);
                data.set(ValueLayout.JAVA_FLOAT, 0, 3);
                kernel.run(Frame.MAX_LANES, data, data);
                System.out.println(data.get(ValueLayout.JAVA_FLOAT, 0) + " by " + target.description());
            }
            System.gc();
        }
    }
}
