package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.GeneralCodingRules;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** Packages depend one way. */
class ArchitectureTest {
    static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("/test/") && !location.contains("/test-classes/"))
            .importPackages("dev.weft");

    /** What each package may use, besides the exceptions and {@code interrupt}. The facade may use anything. */
    private static final Map<String, List<String>> MAY_USE = Map.ofEntries(
            Map.entry("io", List.of()),
            Map.entry("memory", List.of()),
            Map.entry("device", List.of("io", "memory")),
            // One layer in two packages: TensorProto makes tensors, and only it stays unexported.
            Map.entry("tensor", List.of("io", "memory", "proto")),
            Map.entry("proto", List.of("memory", "tensor")),
            Map.entry("profile", List.of("io", "tensor")),
            Map.entry("format", List.of("io", "memory", "tensor")),
            Map.entry("blueprint", List.of("tensor", "format", "graph", "fuse", "schedule")),
            Map.entry("vm", List.of("format", "io", "memory", "tensor", "profile")),
            Map.entry("graph", List.of("tensor")),
            Map.entry("math", List.of("tensor", "graph")),
            Map.entry("tc", List.of("io", "tensor", "graph")),
            Map.entry("onnx", List.of("io", "memory", "tensor", "proto", "tc", "graph")),
            Map.entry(
                    "flow",
                    List.of(
                            "io",
                            "memory",
                            "tensor",
                            "proto",
                            "profile",
                            "format",
                            "vm",
                            "graph",
                            "onnx",
                            "blueprint",
                            "tune",
                            "runtime")),
            Map.entry(
                    "training",
                    List.of(
                            "io",
                            "memory",
                            "tensor",
                            "proto",
                            "profile",
                            "graph",
                            "onnx",
                            "schedule",
                            "target",
                            "runtime")),
            Map.entry(
                    "train",
                    List.of(
                            "facade",
                            "io",
                            "memory",
                            "tensor",
                            "profile",
                            "vm",
                            "graph",
                            "tc",
                            "onnx",
                            "autodiff",
                            "target",
                            "runtime",
                            "training")),
            Map.entry("tune", List.of("io", "tensor", "format", "graph", "fuse", "schedule")),
            Map.entry("autodiff", List.of("tensor", "graph")),
            Map.entry("optimize", List.of("tensor", "graph")),
            Map.entry("fuse", List.of("tensor", "graph")),
            Map.entry("kernel", List.of("tensor", "graph")),
            Map.entry("schedule", List.of("tensor", "graph", "math", "fuse", "kernel")),
            Map.entry("primitive", List.of("tensor", "graph", "fuse", "kernel", "schedule", "target")),
            Map.entry("threads", List.of("target")),
            Map.entry("target", List.of("memory", "tensor", "graph", "kernel")),
            Map.entry(
                    "runtime",
                    List.of(
                            "threads",
                            "memory",
                            "tensor",
                            "profile",
                            "vm",
                            "graph",
                            "optimize",
                            "fuse",
                            "kernel",
                            "schedule",
                            "format",
                            "blueprint",
                            "primitive",
                            "device",
                            "tune",
                            "target")));

    private static String layer(JavaClass type) {
        String[] parts = type.getPackageName().split("\\.", -1);
        return parts.length > 2 ? parts[2] : "facade";
    }

    @Test
    void packagesUseOnlyThoseBelowThem() {
        Set<String> violations = new TreeSet<>();
        for (JavaClass type : CLASSES) {
            for (Dependency dependency : type.getDirectDependenciesFromSelf()) {
                JavaClass used = dependency.getTargetClass().getBaseComponentType();
                if (used.getPackageName().startsWith("dev.weft")
                        && !used.isAssignableTo(WeftException.class)
                        && !layer(used).equals("interrupt")
                        && !type.getName().equals("dev.weft.vm.ModuleReaders")
                        && !List.of("facade", layer(used)).contains(layer(type))
                        && !MAY_USE.getOrDefault(layer(type), List.of()).contains(layer(used))) {
                    violations.add(type.getName() + " uses " + used.getName());
                }
            }
        }
        assertThat(CLASSES.size()).isGreaterThan(100);
        assertThat(violations).isEmpty();
    }

    @Test
    void theLibraryNeverPrints() {
        GeneralCodingRules.NO_CLASSES_SHOULD_ACCESS_STANDARD_STREAMS.check(CLASSES);
    }
}
