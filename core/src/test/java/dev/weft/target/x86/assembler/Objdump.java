package dev.weft.target.x86.assembler;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** GNU's disassembler, as an independent reading of the bytes. A test that needs it is skipped without it. */
public final class Objdump {
    /** In Intel's syntax, with single spaces. */
    public record Line(int offset, String text) {}

    private static final Pattern LABEL = Pattern.compile("[LC]\\d+");
    private static final Pattern NEGATIVE = Pattern.compile(" -0x(\\w+)");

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

    /** Checks each line of a listing: an instruction against the disassembly, and a constant against the bytes. */
    public static void assertLists(String listing, byte[] code, Path folder) throws IOException {
        Map<String, Integer> labels = new HashMap<>();
        List<Line> listed = new ArrayList<>();
        List<String> lines = listing.lines().toList();
        for (int i = 0; i < lines.size(); i++) {
            if (lines.get(i).startsWith(" ")) {
                String[] parts = lines.get(i).strip().split(" +", 2);
                listed.add(new Line(Integer.parseInt(parts[0], 16), parts[1]));
                if (i > 0 && lines.get(i - 1).endsWith(":")) {
                    labels.put(lines.get(i - 1).replace(":", ""), listed.getLast().offset);
                }
            }
        }
        int pool = labels.getOrDefault("C0", code.length);
        List<Line> read = disassemble(Arrays.copyOf(code, pool), folder).stream()
                .filter(line -> !line.text.equals("int3"))
                .toList();
        for (int i = 0; i < read.size(); i++) {
            assertThat(new Line(listed.get(i).offset, ours(listed.get(i).text, labels)))
                    .isEqualTo(new Line(read.get(i).offset, theirs(read.get(i).text)));
        }
        ByteBuffer data =
                ByteBuffer.allocate(code.length).order(ByteOrder.LITTLE_ENDIAN).put(code, 0, pool);
        for (Line constant : listed.subList(read.size(), listed.size())) {
            assertThat(constant.offset).isEqualTo(data.position());
            Matcher repeat = Pattern.compile("(\\d+) dup").matcher(constant.text);
            for (int count = repeat.find() ? Integer.parseInt(repeat.group(1)) : 1; count > 0; count--) {
                for (Matcher element = Pattern.compile("0x(\\w+)").matcher(constant.text); element.find(); ) {
                    long bits = Long.parseUnsignedLong(element.group(1), 16);
                    data = constant.text.startsWith("dq") ? data.putLong(bits) : data.putInt((int) bits);
                }
            }
        }
        assertThat(data.position()).isEqualTo(code.length);
        assertThat(data.array()).isEqualTo(code);
    }

    /** With labels as offsets and immediates unsigned. */
    private static String ours(String text, Map<String, Integer> labels) {
        String placed = LABEL.matcher(text).replaceAll(label -> "0x" + Integer.toHexString(labels.get(label.group())));
        return NEGATIVE.matcher(placed)
                .replaceAll(number -> " 0x" + Long.toHexString(-Long.parseUnsignedLong(number.group(1), 16)))
                .replaceAll(" +", " ")
                .replace(", ", ",")
                .replaceAll("ptr (\\[.*])\\{1to\\d+}", "bcst $1");
    }

    /** With a constant's offset in place of its distance, and without what tells only of the encoding. */
    private static String theirs(String text) {
        return text.toLowerCase(Locale.ROOT)
                .replaceAll("rip\\+0x\\w+(.*) # (\\w+)", "rip+$2$1")
                .replaceAll("\\+0x0(?=])|^rex |^\\{e?vex} |\\{1to\\d+}", "")
                .replaceAll("^nop.*|^xchg ax,ax", "nop");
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
