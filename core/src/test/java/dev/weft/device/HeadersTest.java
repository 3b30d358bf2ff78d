package dev.weft.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Every constant and prototype against the real header, as the C compiler reads it: values, the symbol that a name's macro
 * leads to, and the order, names and widths of parameters. {@code -Dweft.headers} names the folder that has cuda.h.
 */
class HeadersTest {
    private static final String PRELUDE = """
            #include <stdio.h>
            #define QUOTED(x) #x
            #define EXPANDED(x) QUOTED(x)
            #define KIND(x) (__builtin_classify_type(x) == 5 && sizeof(x) == 8 ? "*" \\
                : __builtin_classify_type(x) != 1 ? "no integer" \\
                : sizeof(x) == 8 ? "long" : sizeof(x) == 4 ? "int" : sizeof(x) == 1 ? "char" : "short")
            int main(void) {
            """;

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"CudaApi, cuda.h", "NvrtcApi, nvrtc.h", "Nvtx, nvtx3/nvToolsExt.h", "OpenClApi, CL/cl.h"})
    void declarationsAgreeWith(String holder, String header) throws Exception {
        assumeTrue(System.getProperty("weft.headers") != null, "-Dweft.headers does not name the folder of cuda.h");
        String include = "#include <" + header + ">\n";
        String declarations = compile(include, "-E", "-P");
        StringBuilder program = new StringBuilder(include + PRELUDE);
        List<String> ours = new ArrayList<>();
        for (Field field : Class.forName("dev.weft.device." + holder).getDeclaredFields()) {
            if (field.getType() == int.class) {
                ours.add(field.getName() + " " + field.getInt(null));
                program.append("printf(\"%1$s %%lld\\n\", (long long) %1$s);\n".formatted(field.getName()));
            } else if (field.getType() == Prototype.class) {
                Prototype function = (Prototype) field.get(null);
                ours.add(function.result() + " " + function.symbol());
                function.parameters().forEach(parameter -> ours.add("  " + parameter.type() + " " + parameter.name()));
                program.append(printing(function.symbol(), declarations));
            }
        }
        Path binary = folder.resolve("print");
        compile(program + "}\n", "-o", binary.toString());
        assertThat(run(List.of(binary.toString())).lines()).isNotEmpty().containsExactlyElementsOf(ours);
    }

    /** C statements that declare the header's own result and parameters as variables, and print their kinds. */
    private static String printing(String symbol, String declarations) {
        Matcher found =
                Pattern.compile("\\b" + symbol + "\\s*\\(([^;{]*)\\)\\s*;").matcher(declarations);
        assertThat(found.find()).as("%s is declared", symbol).isTrue();
        String result = declarations
                .substring(declarations.lastIndexOf(';', found.start()) + 1, found.start())
                .replaceAll("\\b(extern|static|inline)\\b", "")
                .strip();
        String name = "EXPANDED(" + symbol.replaceAll("_v[0-9]+$", "") + ")";
        StringBuilder statements = new StringBuilder(
                result.equals("void")
                        ? "puts(\"void \" " + name + ");\n"
                        : "{ " + result + " r; printf(\"%s %s\\n\", KIND(r), " + name + "); }\n");
        // Commas within a callback's parentheses part nothing.
        for (String parameter : found.group(1).split(",(?![^(]*\\))", -1)) {
            if (!parameter.strip().equals("void")) {
                String variable = parameter.replaceAll("(?s)\\).*", "").strip().replaceAll("(?s).*\\W", "");
                statements.append("{ %1$s; printf(\"  %%s %2$s\\n\", KIND(%2$s)); }\n".formatted(parameter, variable));
            }
        }
        return statements.toString();
    }

    private String compile(String source, String... flags) throws IOException, InterruptedException {
        Path file = Files.writeString(folder.resolve("print.c"), source);
        String headers = "-I" + System.getProperty("weft.headers");
        return run(Stream.concat(
                        Stream.of("gcc", "-w", "-DCL_TARGET_OPENCL_VERSION=120", headers, file.toString()),
                        Stream.of(flags))
                .toList());
    }

    private static String run(List<String> command) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = process.inputReader().readAllAsString();
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }
}
