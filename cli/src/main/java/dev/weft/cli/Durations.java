package dev.weft.cli;

import java.time.Duration;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;

/** Times as options spell them. */
final class Durations {
    private static final Pattern TIME = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?)(ms|s|m|h|)");
    private static final Map<String, Double> SECONDS = Map.of("ms", 1e-3, "s", 1.0, "", 1.0, "m", 60.0, "h", 3600.0);
    private static final double LONGEST_SECONDS = 365 * 24 * 3600;

    private Durations() {}

    static Duration parse(CommandLine command, String option, String text) {
        Matcher time = TIME.matcher(text);
        double seconds =
                time.matches() ? Double.parseDouble(time.group(1)) * SECONDS.getOrDefault(time.group(2), 0.0) : 0;
        if (seconds < 1e-3 || seconds > LONGEST_SECONDS) {
            throw new ParameterException(
                    command, option + " needs a time from 1ms to 8760h, such as 90s or 5m, but got '" + text + "'");
        }
        return Duration.ofNanos(Math.round(seconds * 1e9));
    }
}
