package dev.weft.target.x86.assembler;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** GNU's disassembler, as an independent reading of the bytes. A test that needs it is skipped without it. */
public final class Objdump {
    /** In Intel's syntax, with single spaces. */
    public record Line(int offset, String text) {}

    private Objdump() {}

    public static List<Line> disassemble(byte[] code, Path folder) throws IOException {
        assumeTrue(run("objdump", "--help").contains("i386:x86-64"), "this objdump is not GNU's for x86-64");
        Path file = Files.write(folder.resolve("code.bin"), code);
        List<Line> lines = run(
                        "objdump", "-Dz", "-bbinary", "-mi386:x86-64", "-Mintel", "--no-show-raw-insn", file.toString())
                .lines()
                .filter(line -> line.matches(" *[0-9a-f]+:\t.*"))
                .map(line -> line.split(":\t", 2))
                .map(parts -> new Line(
                        Integer.parseInt(parts[0].strip(), 16), parts[1].strip().replaceAll("\\s+", " ")))
                .toList();
        assertThat(lines).isNotEmpty();
        return lines;
    }

    private static String run(String... command) throws IOException {
        Process process;
        try {
            process = new ProcessBuilder(command).redirectErrorStream(true).start();
        } catch (IOException e) {
            return abort("objdump is not installed");
        }
        return new String(process.getInputStream().readAllBytes(), UTF_8);
    }
}
