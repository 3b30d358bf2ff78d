package dev.weft.io;

import dev.weft.WeftException;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.concurrent.ThreadLocalRandom;

/** Writes a file beside its destination and renames it there, so that a reader sees the old content or all the new. */
public final class AtomicFile {
    /** Begins the name of what a killed write leaves beside its destination. */
    public static final String TEMPORARY_PREFIX = ".weft-";

    private AtomicFile() {}

    public interface Content {
        void writeTo(OutputStream out) throws IOException;
    }

    public static void write(Path file, Content content) throws IOException {
        Path destination = destinationOf(file);
        boolean replaces = Files.exists(destination);
        Path temporary = temporaryBeside(destination);
        FileChannel channel = FileChannel.open(temporary, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        try {
            try (channel) {
                if (replaces && Files.getFileAttributeView(destination, PosixFileAttributeView.class) != null) {
                    Files.setPosixFilePermissions(temporary, Files.getPosixFilePermissions(destination));
                }
                OutputStream out = new BufferedOutputStream(Channels.newOutputStream(channel)) {
                    // The channel must stay open until it is forced.
                    @Override
                    public void close() throws IOException {
                        flush();
                    }
                };
                content.writeTo(out);
                out.flush();
                channel.force(false);
            }
            Files.move(temporary, destination, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(temporary);
        }
    }

    /** Fails as the start of {@link #write} would, and leaves nothing. Permissions do not tell of every refusal. */
    public static void rehearse(Path file) throws IOException {
        Files.delete(Files.createFile(temporaryBeside(destinationOf(file))));
    }

    /** A link stays a link, and the file that it leads to is replaced. */
    private static Path destinationOf(Path file) throws IOException {
        if (!Files.exists(file)) {
            return file;
        }
        if (!Files.isRegularFile(file)) {
            throw new WeftException(FileErrors.whyNoFile(file));
        }
        return file.toRealPath();
    }

    /** Files.createTempFile would make the result readable by its owner alone. */
    private static Path temporaryBeside(Path destination) {
        return destination.resolveSibling(
                TEMPORARY_PREFIX + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    }
}
