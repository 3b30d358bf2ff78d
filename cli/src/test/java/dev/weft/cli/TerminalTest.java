package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;
import picocli.CommandLine.Command;

class TerminalTest {
    @Command(name = "weft")
    private record Throwing(Runnable action) implements Runnable {
        @Override
        public void run() {
            action.run();
        }
    }

    @Test
    void everyCommandHasAnExampleInBothHelps() {
        String help = weft("--help").succeeded();
        for (String command : new CommandLine(new Main()).getSubcommands().keySet()) {
            assertThat(help).contains("weft " + command);
            assertThat(weft(command, "--help").succeeded()).containsPattern("Example:\\R.*weft " + command);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            rnu                                | rnu
            run                                | FILE
            check                              | FOLDER
            run a.tc --frobnicate              | --frobnicate
            run a.tc --input x                 | NAME=VALUE
            run a.tc --out a.txt               | .npz
            run a.tc --threads 0               | thread
            run a.tc --target abacus           | abacus
            bench a.tc --size N=-1             | negative
            bench a.tc --size N=many           | many
            bench a.tc --number 0              | --number
            bench a.tc --preproc-flush-bytes -1| --preproc-flush-bytes
            bench a.tc --format xml            | xml
            inspect a.tc --ir baked            | optimized
            inspect a.tc --stats --text        | exclude
            """)
    void wrongUsageIsRefusedBeforeAnyFileIsRead(String arguments, String fragment) {
        weft((Object[]) arguments.split(" ")).refused(2, fragment);
    }

    @Test
    void anArgumentThatTheLocaleSpoiltIsRefused() {
        String[] spoilt = {"embed", "caf\uFFFD\uFFFD"};
        assertThatThrownBy(() -> Terminal.requireIntact(spoilt, "ANSI_X3.4-1968"))
                .hasMessageContaining("LC_ALL");
        Terminal.requireIntact(spoilt, "UTF-8");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void onlyAPipeMayLoseOutputInSilence(@TempDir Path folder) throws Exception {
        Path pipe = folder.resolve("pipe");
        new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor();
        assertThat(Terminal.isPipe(pipe)).isTrue();
        assertThat(Terminal.isPipe(Path.of("/dev/full"))).isFalse();
    }

    @Test
    void completionOffersTheValuesThatTheHelpLists() {
        assertThat(weft("completion").succeeded())
                .contains("\"last-token\"", "\"adamw\"", "\"mse\"", "\"fused\"", "\"csv\"", "\"avx2\"")
                .doesNotContain("\"CSV\"");
    }

    @Test
    void noCommandShowsTheCommands() {
        weft().refused(2, "Usage:", "inspect");
    }

    @Test
    void onlyAFaultPrintsAStackTrace() {
        Outcome broken = Outcome.of(new Throwing(() -> {
            throw new IllegalStateException("broken invariant");
        }));
        Outcome overflowed = Outcome.of(new Throwing(() -> {
            throw new StackOverflowError();
        }));
        assertThat(broken.status()).isEqualTo(70);
        assertThat(broken.err()).contains("internal error", "broken invariant", "\tat ");
        assertThat(overflowed.status()).isEqualTo(70);
        Outcome.of(new Throwing(() -> {
                    throw new OutOfMemoryError("Java heap space");
                }))
                .refused(1, "out of memory");
    }

    @Test
    void aWarningOfTheLibraryIsOneLine() {
        PrintStream original = System.err;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setErr(new PrintStream(printed, true, UTF_8));
        try {
            System.Logger logger = System.getLogger("dev.weft");
            logger.log(Level.INFO, "chatter");
            logger.log(Level.WARNING, "it's slow\n  because of {0}");
            logger.log(Level.WARNING, "{0} kernels", 3);
        } finally {
            System.setErr(original);
        }
        assertThat(printed.toString(UTF_8).lines())
                .containsExactly("weft: warning: it's slow because of {0}", "weft: warning: 3 kernels");
    }
}
