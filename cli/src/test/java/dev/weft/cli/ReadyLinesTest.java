package dev.weft.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class ReadyLinesTest {
    private static ReadyLines lines(byte[] bytes) {
        return new ReadyLines(new ByteArrayInputStream(bytes), "input");
    }

    @Test
    @Timeout(60)
    void linesThatHaveArrivedDoNotWaitForTheRest() throws IOException {
        PipedOutputStream pipe = new PipedOutputStream();
        ReadyLines lines = new ReadyLines(new PipedInputStream(pipe), "input");
        byte[] bytes = "\uFEFFone\r\n\na\rb\né\r\nlast".getBytes(UTF_8);
        // The first part ends within the é.
        pipe.write(bytes, 0, 14);
        assertThat(lines.next()).containsExactly("one", "", "a\rb");
        pipe.write(bytes, 14, bytes.length - 14);
        assertThat(lines.next()).containsExactly("é");
        pipe.close();
        assertThat(lines.next()).containsExactly("last");
        assertThat(lines.next()).isEmpty();
    }

    @Test
    void aGroupIsBounded() {
        assertThat(lines("a\n".repeat(5000).getBytes(UTF_8)).next()).hasSize(1024);
        assertThat(lines(("a".repeat(600_000) + "\n").repeat(3).getBytes(UTF_8)).next())
                .hasSize(2);
    }

    @Test
    void aMarkAloneIsNoLine() {
        assertThat(lines("\uFEFF".getBytes(UTF_8)).next()).isEmpty();
    }

    @Test
    void aLineInAnotherEncodingIsNamed() {
        ReadyLines lines = lines("fine\ncafé\nmore\n".getBytes(ISO_8859_1));
        assertThat(lines.next()).containsExactly("fine");
        assertThatThrownBy(lines::next).hasMessage("input: line 2 is not UTF-8; convert the text first, as with iconv");
    }
}
