package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.domain.properties.HasModifiers;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** What the module exports is promised for ever, so it names nothing internal and has room to grow. */
public class PublicApiTest {
    private static final List<String> PACKAGES = exportedPackages();
    private static final List<JavaClass> TYPES =
            ArchitectureTest.CLASSES.stream().filter(PublicApiTest::isExported).toList();

    private static List<String> exportedPackages() {
        try {
            return Pattern.compile("exports ([\\w.]+);")
                    .matcher(Files.readString(Path.of("src/main/java/module-info.java")))
                    .results()
                    .map(found -> found.group(1))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean isVisible(HasModifiers element) {
        Set<JavaModifier> modifiers = element.getModifiers();
        return modifiers.contains(JavaModifier.PUBLIC) || modifiers.contains(JavaModifier.PROTECTED);
    }

    private static boolean isExported(JavaClass type) {
        return PACKAGES.contains(type.getPackageName())
                && isVisible(type)
                && type.getEnclosingClass().map(PublicApiTest::isExported).orElse(true);
    }

    private static Set<String> leaksOf(JavaClass type) {
        Set<String> leaks = new TreeSet<>();
        type.getSuperclass().ifPresent(parent -> note("extends", parent.getAllInvolvedRawTypes(), leaks));
        type.getInterfaces().forEach(parent -> note("implements", parent.getAllInvolvedRawTypes(), leaks));
        type.getMembers().stream()
                .filter(PublicApiTest::isVisible)
                .forEach(member -> note(member.getName(), member.getAllInvolvedRawTypes(), leaks));
        return leaks;
    }

    private static void note(String place, Set<JavaClass> named, Set<String> leaks) {
        for (JavaClass type : named) {
            boolean isJdk = type.isPrimitive() || type.getPackageName().startsWith("java.");
            if (!isJdk && !isExported(type)) {
                leaks.add(place + " " + type.getSimpleName());
            }
        }
    }

    @Test
    void signaturesNameOnlyExportedTypesAndTheJdks() {
        assertThat(TYPES).hasSizeGreaterThan(50);
        assertThat(TYPES)
                .allSatisfy(type -> assertThat(leaksOf(type)).as(type.getName()).isEmpty());
    }

    /** For the next test. */
    public abstract static class Leaky implements Supplier<Pool> {
        protected abstract Map<String, ? extends List<Storage[]>> nested(Model fine);

        public void takes(Runners packagePrivate) {}

        abstract Pool hidden();
    }

    @Test
    void aLeakIsFound() {
        assertThat(leaksOf(new ClassFileImporter().importClass(Leaky.class)))
                .containsExactly("implements Pool", "nested Storage", "takes Runners");
    }

    /** A record cannot gain a component, since patterns name them all. These are defined by theirs. */
    @Test
    void onlyPlainDataIsARecord() {
        assertThat(TYPES.stream().filter(JavaClass::isRecord).map(JavaClass::getSimpleName))
                .containsExactlyInAnyOrder(
                        "TensorInfo",
                        "DeviceId",
                        "Report",
                        "Count",
                        "Duration",
                        "Percent",
                        "Ratio",
                        "Text",
                        "Argument",
                        "Call",
                        "Goto",
                        "If",
                        "Ret");
    }

    /** A type that users may extend can never gain an abstract method. */
    @Test
    void onlyWhatUsersImplementIsOpen() {
        assertThat(TYPES.stream()
                        .filter(type -> !type.isEnum() && !type.reflect().isSealed())
                        .filter(type -> !type.getModifiers().contains(JavaModifier.FINAL))
                        .map(JavaClass::getSimpleName))
                .containsExactlyInAnyOrder(
                        "WeftException",
                        "ExecutionObserver",
                        "MetricCollector",
                        "Timer",
                        "Factory",
                        "Sleeper",
                        "Timed",
                        "Callback",
                        "Dataset",
                        "Initializer",
                        "Instrument",
                        "PackedFunction",
                        "ReportingFunction",
                        "VmModule");
    }
}
