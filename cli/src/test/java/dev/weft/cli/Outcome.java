package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Arrays;

/** What a command, run in this JVM, printed and returned. */
record Outcome(int status, String out, String err) {
    static Outcome weft(Object... arguments) {
        return of(new Main(), arguments);
    }

    static Outcome of(Object command, Object... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        String[] words = Arrays.stream(arguments).map(Object::toString).toArray(String[]::new);
        int status = Terminal.run(command, new PrintWriter(out), new PrintWriter(err), words);
        return new Outcome(status, out.toString(), err.toString());
    }

    /** Returns standard output. */
    String succeeded() {
        assertThat(status).as(toString()).isZero();
        return out;
    }

    void refused(int expectedStatus, String... fragments) {
        assertThat(status).as(toString()).isEqualTo(expectedStatus);
        assertThat(out).isEmpty();
        assertThat(err).startsWith("weft: ").contains(fragments).doesNotContain("\tat ", "Exception");
    }
}
