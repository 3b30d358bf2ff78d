package dev.weft.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** In the C locale, as in most containers, the JVM turns each byte beyond ASCII of an argument into U+FFFD. Linux keeps them. */
final class RawArguments {
    private RawArguments() {}

    /** The arguments of this process's {@code main}, with those that were spoilt read again as UTF-8. */
    static String[] recover(String[] arguments) {
        if (Arrays.stream(arguments).noneMatch(argument -> argument.contains("\uFFFD"))) {
            return arguments;
        }
        try {
            return recover(arguments, Files.readAllBytes(Path.of("/proc/self/cmdline")));
        } catch (IOException _) {
            return arguments;
        }
    }

    /** Each word of the command line ends in a zero byte, and the arguments are its last words. */
    static String[] recover(String[] arguments, byte[] commandLine) {
        String[] words = new String(commandLine, ISO_8859_1).split("\0", -1);
        int first = words.length - 1 - arguments.length;
        String[] recovered = arguments.clone();
        for (int place = Math.max(0, -first); place < arguments.length; place++) {
            byte[] word = words[first + place].getBytes(ISO_8859_1);
            if (new String(word, US_ASCII).equals(arguments[place])) {
                recovered[place] = new String(word, UTF_8);
            }
        }
        return recovered;
    }
}
