package dev.weft.system.service;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.system.Child;
import dev.weft.text.Embedder;
import java.io.File;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.attribute.ModuleAttribute;
import java.lang.constant.ModuleDesc;
import java.lang.constant.PackageDesc;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.loader.launch.JarLauncher;

/** The same application, packed and started in each way. */
class DeploymentTest {
    private static final String MAIN = Application.class.getName();

    /** What this JVM chooses, which has native access. */
    private static String best;

    @TempDir
    Path folder;

    @BeforeAll
    static void findTheBestTarget() {
        try (Model model = Weft.load(Models.loop())) {
            best = model.target();
        }
    }

    private String path(Map<String, byte[]> application) throws IOException {
        return Stream.concat(
                        Stream.of(Archives.write(folder.resolve("application.jar"), application)),
                        Archives.LIBRARIES.stream())
                .map(Path::toString)
                .collect(joining(File.pathSeparator));
    }

    private Facts onClassPath(String... flags) throws IOException {
        List<String> arguments = new ArrayList<>(List.of(flags));
        arguments.addAll(List.of("-cp", path(Archives.application()), MAIN));
        return Facts.of(Child.java(arguments));
    }

    /** The application is a named module, and the annotations' jar is absent. */
    private Facts onModulePath(String... flags) throws IOException {
        assumeTrue(
                ModuleFinder.of(Archives.LIBRARIES.getFirst()).find("dev.weft").isPresent(),
                "no descriptor was compiled");
        Map<String, byte[]> application = Archives.application();
        application.put(
                "module-info.class",
                ClassFile.of()
                        .buildModule(ModuleAttribute.of(
                                ModuleDesc.of("application"),
                                module -> module.requires(ModuleDesc.of("java.base"), ClassFile.ACC_MANDATED, null)
                                        .requires(ModuleDesc.of("dev.weft"), 0, null)
                                        .opens(PackageDesc.of("models"), 0))));
        List<String> arguments = new ArrayList<>(List.of(flags));
        arguments.addAll(List.of("-p", path(application), "-m", "application/" + MAIN));
        Facts facts = Facts.of(Child.java(arguments));
        assertThat(facts.text("module")).isEqualTo("dev.weft");
        return facts;
    }

    @Test
    void onTheClassPathWithNoFlagsOnlyTheJvmSpeaks() throws IOException {
        Facts facts = onClassPath();
        assertThat(facts.text("target")).isEqualTo(best);
        assertThat(facts.err().lines().filter(line -> !line.isEmpty()))
                .allMatch(line -> line.matches("WARNING: .*([rR]estricted|native-access|java.lang.foreign).*"));
    }

    @Test
    @Tag("large")
    void withoutTheOptimisingCompilerItStillRunsMachineCode() throws IOException {
        Facts facts = onClassPath("-XX:TieredStopAtLevel=1", Facts.NATIVE_ACCESS);
        assertThat(facts.text("target")).isEqualTo(best);
        assertThat(facts.err()).isEmpty();
    }

    @Test
    void deniedNativeAccessIsLoggedOnceWithItsRemedy() throws IOException {
        assumeTrue(!best.equals("jvm"), "there is no machine code to deny here");
        Facts facts =
                onClassPath("--illegal-native-access=deny", "-Djava.util.logging.SimpleFormatter.format=%4$s %5$s%n");
        assertThat(facts.text("target")).isEqualTo("jvm");
        assertThat(facts.err().lines())
                .singleElement()
                .asString()
                .contains("denied", "jvm target", Facts.NATIVE_ACCESS);
    }

    @Test
    @Tag("large")
    void onTheModulePathTheRemedyNamesTheModule() throws IOException {
        assumeTrue(!best.equals("jvm"), "there is no machine code to deny here");
        Facts facts = onModulePath("--illegal-native-access=deny", "--add-modules", "jdk.incubator.vector");
        assertThat(facts.text("target")).isEqualTo("jvm");
        assertThat(facts.err().lines().filter(line -> line.contains("denied")))
                .singleElement()
                .asString()
                .endsWith("--enable-native-access=dev.weft");
    }

    @Test
    void onTheModulePath() throws IOException {
        Facts facts = onModulePath("--enable-native-access=dev.weft", "--illegal-native-access=deny");
        assertThat(facts.text("target")).isEqualTo(best);
        assertThat(facts.err()).isEmpty();
    }

    @Test
    @Tag("large")
    void onTheModulePathWithNoModuleOfTheJdkButItsBase() throws IOException {
        Facts facts =
                onModulePath("--enable-native-access=dev.weft", "--limit-modules", "application", "-Dprofile=true");
        assertThat(facts.text("modules"))
                .contains("java.base")
                .doesNotContain("java.management", "java.logging", "java.desktop", "jdk.jfr");
        assertThat(facts.text("target")).isEqualTo(best);
        assertThat(facts.err()).isEmpty();
    }

    @Test
    @Tag("large")
    void fromTheNestedJarsOfSpringBoot() throws IOException {
        Map<String, byte[]> entries = Archives.entriesOf(Archives.locationOf(JarLauncher.class));
        Archives.application().forEach((name, bytes) -> entries.put("BOOT-INF/classes/" + name, bytes));
        entries.put("BOOT-INF/classes/", new byte[0]);
        for (Path library : Archives.LIBRARIES) {
            Path jar = Files.isDirectory(library)
                    ? Archives.write(folder.resolve("weft.jar"), Archives.entriesOf(library))
                    : library;
            entries.put("BOOT-INF/lib/" + jar.getFileName(), Files.readAllBytes(jar));
        }
        Archives.withManifest(
                entries, JarLauncher.class.getName(), "Start-Class: " + MAIN, "Enable-Native-Access: ALL-UNNAMED");
        Facts facts = Facts.of(Child.java(List.of(
                "-jar", Archives.write(folder.resolve("boot.jar"), entries).toString())));
        assertThat(facts.text("target")).isEqualTo(best);
        assertThat(facts.err()).isEmpty();
    }

    /** Root may write anywhere, so the child gives that up. It proves that it cannot write before it starts. */
    @Test
    @EnabledOnOs(OS.LINUX)
    void fromAFatJarWithReadOnlyWorkingTemporaryAndHomeFolders() throws IOException {
        Path jar = Archives.write(folder.resolve("fat.jar"), Archives.flat("Enable-Native-Access: ALL-UNNAMED"));
        Child child = Child.java(List.of(
                        "-Djava.io.tmpdir=" + folder,
                        "-Duser.home=" + folder,
                        "--limit-modules",
                        "java.base",
                        "-jar",
                        jar.toString(),
                        ".",
                        folder.toString()))
                .in(folder)
                .withVariable("HOME", folder.toString())
                .withVariable("TMPDIR", folder.toString());
        Files.setPosixFilePermissions(jar, PosixFilePermissions.fromString("r--r--r--"));
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("r-xr-xr-x"));
        if (Files.isWritable(folder)) {
            String[] asNobody = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};
            Child probe = Child.command("test", "-x", Child.JDK + "/bin/java", "-a", "-r", jar.toString())
                    .under(asNobody)
                    .under("env");
            assumeTrue(probe.run().status() == 0, "setpriv cannot make a user who reaches the JDK and the jar");
            child.under(asNobody);
        }
        Facts facts = Facts.of(child);
        assertThat(facts.text("read-only")).isEqualTo(folder.toString());
        assertThat(facts.text("target")).isEqualTo(best);
        assertThat(facts.err()).isEmpty();
    }

    @Test
    @Tag("large")
    void inTwoClassLoadersAtOnceAndThenUnloaded() throws IOException {
        assertUnloaded(Archives.flat(), Application.class, List.of());
    }

    @Test
    @Tag("large")
    void unloadedUnderFlightRecorderAndWithTheVectorApi() throws IOException {
        assertUnloaded(
                Archives.flat(),
                Application.class,
                List.of(
                        "-XX:StartFlightRecording:filename=" + folder.resolve("run.jfr"),
                        "--add-modules",
                        "jdk.incubator.vector"));
    }

    @Test
    @Tag("large")
    void anEmbedderIsUnloadedToo() throws IOException {
        Map<String, byte[]> entries = Archives.entriesOf(Archives.locationOf(Embedder.class));
        entries.keySet().removeIf(name -> !name.startsWith("dev/"));
        entries.putAll(Archives.flat());
        Files.copy(Path.of(System.getProperty("weft.minilm")), folder.resolve("model.onnx"));
        Files.copy(Path.of(System.getProperty("weft.tokenizer")), folder.resolve("tokenizer.json"));
        Files.writeString(folder.resolve("config.json"), "{\"max_position_embeddings\": 512}");
        assertUnloaded(entries, Search.class, List.of("-Dfolder=" + folder));
    }

    private void assertUnloaded(Map<String, byte[]> entries, Class<?> service, List<String> flags) throws IOException {
        Path jar = Archives.write(folder.resolve("fat.jar"), entries);
        List<String> all = new ArrayList<>(flags);
        all.add("-XX:ActiveProcessorCount=3");
        Facts facts = Facts.of(Facts.child(all, Container.class, jar.toString(), service.getName()));
        assertThat(facts.text("answers")).isEqualTo(List.of(best, best).toString());
        assertThat(facts.text("threads while serving")).contains("weft-worker-2, weft-worker-2");
        assertThat(facts.text("threads after close")).doesNotContain("weft-worker");
        assertThat(facts.text("loaders left")).isEqualTo("0");
        assertThat(facts.text("threads left")).isEqualTo("[]");
        assertThat(facts.text("code bytes left")).isEqualTo("0");
    }
}
