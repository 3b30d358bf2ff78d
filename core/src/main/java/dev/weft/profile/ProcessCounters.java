package dev.weft.profile;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The process's peak resident memory in kB and its minor page faults, read from Linux without native access. */
final class ProcessCounters {
    static final List<String> NAMES = List.of("maxrss", "minflt");

    private static final String PEAK = "VmHWM:";
    /** Counted from the state, which follows the command's name. */
    private static final int MINOR_FAULTS_FIELD = 7;

    private ProcessCounters() {}

    /** The values in the order of {@link #NAMES}, or null where the platform lacks them. */
    static long @Nullable [] sample() {
        try {
            String status = Files.readString(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1);
            String stat = Files.readString(Path.of("/proc/self/stat"), StandardCharsets.ISO_8859_1);
            int peak = status.indexOf(PEAK);
            if (peak < 0) {
                return null;
            }
            String kilobytes = status.substring(peak + PEAK.length(), status.indexOf("kB", peak));
            String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
            return new long[] {Long.parseLong(kilobytes.strip()), Long.parseLong(fields[MINOR_FAULTS_FIELD])};
        } catch (IOException | NumberFormatException | IndexOutOfBoundsException e) {
            return null;
        }
    }
}
