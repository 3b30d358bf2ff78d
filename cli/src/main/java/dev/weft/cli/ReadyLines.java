package dev.weft.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.WeftException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads lines of UTF-8 in groups of those that have arrived, so that a file is batched and a dialogue is answered at once.
 * A line ends at LF or CRLF, and a byte-order mark before the first is dropped.
 */
final class ReadyLines {
    private static final int MOST_LINES = 1024;
    private static final int ENOUGH_CHARACTERS = 1 << 20;

    private final InputStream in;
    private final String name;
    private final ByteBuffer buffer = ByteBuffer.allocate(1 << 16).limit(0);
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private long count;
    private boolean ended;
    private boolean malformed;
    private boolean onlyReturns;

    ReadyLines(InputStream in, String name) {
        this.in = in;
        this.name = name;
    }

    /** Waits for one line at most, and is empty at the end. A line that is not UTF-8 fails after those before it. */
    List<String> next() {
        List<String> lines = new ArrayList<>();
        try {
            for (long characters = 0; !malformed && lines.size() < MOST_LINES && characters < ENOUGH_CHARACTERS; ) {
                if (!readLine(lines.isEmpty())) {
                    break;
                }
                String text = decodeLine();
                onlyReturns = ended && count == 1 && text.strip().contains("\r");
                if (!ended || !text.isEmpty()) {
                    lines.add(text.endsWith("\r") ? text.substring(0, text.length() - 1) : text);
                    characters += text.length();
                }
            }
        } catch (CharacterCodingException _) {
            malformed = true;
        } catch (IOException failure) {
            throw new WeftException(name + ": cannot be read: " + failure.getMessage(), failure);
        }
        if (malformed && lines.isEmpty()) {
            throw new WeftException(name + ": line " + count + " is not UTF-8; convert the text first, as with iconv");
        }
        return lines;
    }

    /** Whether the whole input was one line with carriage returns inside, as Excel's "Macintosh" text is. */
    boolean hadOnlyReturns() {
        return onlyReturns;
    }

    /** Whether a line is complete. The end of the input completes the last, which may be empty. */
    private boolean readLine(boolean mayWait) throws IOException {
        while (!ended) {
            while (buffer.hasRemaining()) {
                byte next = buffer.get();
                if (next == '\n') {
                    return true;
                }
                line.write(next);
            }
            if (!mayWait && in.available() == 0) {
                return false;
            }
            int bytes = in.read(buffer.array());
            buffer.position(0).limit(Math.max(bytes, 0));
            ended = bytes < 0;
        }
        return line.size() > 0;
    }

    private String decodeLine() throws CharacterCodingException {
        count++;
        String text =
                UTF_8.newDecoder().decode(ByteBuffer.wrap(line.toByteArray())).toString();
        line.reset();
        return count == 1 && text.startsWith("\uFEFF") ? text.substring(1) : text;
    }
}
