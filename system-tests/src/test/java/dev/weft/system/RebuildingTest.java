package dev.weft.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** When the checkout's scripts build. They run in an empty checkout, with stand-ins for Maven and the JDK. */
@EnabledOnOs(OS.LINUX)
class RebuildingTest {
    @TempDir
    Path root;

    @BeforeEach
    void layOut() throws IOException {
        for (String script : List.of("weft", "scripts/example", "scripts/build.sh", "scripts/launcher.sh")) {
            write(script, Files.readString(Path.of("..", script)));
        }
        for (String module : List.of("core", "text", "cli", "spring-ai")) {
            write(module + "/pom.xml", "");
            write(module + "/src/main/Source.java", "");
        }
        write("pom.xml", "");
        write("packaging/classes.xml", "");
        write("jdk/release", "JAVA_VERSION=\"25\"\n");
        write("jdk/bin/java", "#!/bin/sh\n");
        write("jdk/bin/javac", "#!/bin/sh\n");
        write("jdk/bin/mvn", """
                #!/bin/sh
                mkdir -p target/models/minilm core/target/classes cli/target/lib spring-ai/target
                touch target/models/minilm/model.onnx cli/target/weft-cli.jar
                printf %s "$PWD/core/target/classes:$PWD/pom.xml" >spring-ai/target/example-class-path.txt
                """);
    }

    private void write(String name, String text) throws IOException {
        Path file = root.resolve(name);
        Files.createDirectories(file.getParent());
        Files.setPosixFilePermissions(Files.writeString(file, text), PosixFilePermissions.fromString("rwx------"));
    }

    private boolean builds(String command) {
        return Child.command("bash", "-c", command)
                .in(root)
                .withVariable("JAVA_HOME", root.resolve("jdk").toString())
                .withVariable("PATH", root.resolve("jdk/bin") + File.pathSeparator + System.getenv("PATH"))
                .withVariable("WEFT_AOT", "off")
                .run()
                .succeeded()
                .err()
                .contains("building");
    }

    @Test
    void theCommandIsBuiltAgainWhenTheModelsWereCleanedAway() {
        assertThat(builds("./weft devices")).isTrue();
        assertThat(builds("./weft devices")).isFalse();
        assertThat(builds("rm -r target && ./weft devices")).isTrue();
    }

    @Test
    void aLibraryOfAnEarlierBuildDoesNotLinger() throws IOException {
        write("cli/target/lib/dropped.jar", "");
        assertThat(builds("./weft devices")).isTrue();
        assertThat(root.resolve("cli/target/lib")).isEmptyDirectory();
    }

    @Test
    void anExampleIsBuiltAgainWhenAPartOfItsClassPathWas() {
        assertThat(builds("scripts/example spring-ai")).isTrue();
        assertThat(builds("scripts/example spring-ai")).isFalse();
        assertThat(builds("rm -r core/target && scripts/example spring-ai")).isTrue();
        assertThat(builds("rm -r target && scripts/example spring-ai")).isTrue();
    }
}
