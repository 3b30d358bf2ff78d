package dev.weft.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Compiled kernels on disk, a file for each, shared by any number of processes. Whatever goes wrong here only costs a
 * compilation. A file is {@link #HEADER}, the SHA-256 of the key's SHA-256 and the binary, and then the binary: drivers
 * crash on a damaged one.
 */
final class KernelCache {
    private static final byte[] HEADER = "weft kernel 1\n".getBytes(UTF_8);
    private static final int BINARY_START = HEADER.length + 32;
    private static final Pattern ENTRY = Pattern.compile("[0-9a-f]{64}\\.kernel");
    private static final long DEFAULT_LIMIT_BYTES = 256L << 20;

    private final @Nullable Path folder;
    private final long limitBytes;

    /** Listing the folder is slow, so it is trimmed at the first write and then after each sixteenth of the limit. */
    private long bytesUntilTrim;

    KernelCache(@Nullable Path folder, long limitBytes) {
        this.folder = folder;
        this.limitBytes = limitBytes;
    }

    static KernelCache fromSettings() {
        Path folder;
        try {
            Optional<String> chosen = Settings.get(Settings.KERNEL_CACHE);
            if (chosen.isPresent()) {
                folder = chosen.get().equals("off") ? null : Path.of(chosen.get());
            } else {
                Path caches = Settings.environment("XDG_CACHE_HOME")
                        .map(Path::of)
                        .orElse(Path.of(System.getProperty("user.home", ""), ".cache"));
                // An account without a home has "?" for it.
                folder = caches.isAbsolute() ? caches.resolve("weft", "kernels") : null;
            }
        } catch (InvalidPathException e) {
            folder = null;
        }
        return new KernelCache(folder, DEFAULT_LIMIT_BYTES);
    }

    boolean isOn() {
        return folder != null;
    }

    Optional<byte[]> read(String key) {
        if (folder == null) {
            return Optional.empty();
        }
        byte[] name = digest(key.getBytes(UTF_8));
        Path file = file(folder, name);
        byte[] content;
        try {
            if (!Files.isRegularFile(file) || Files.size(file) > limitBytes) {
                return Optional.empty();
            }
            content = Files.readAllBytes(file);
        } catch (IOException e) {
            return Optional.empty();
        }
        if (content.length <= BINARY_START || !Arrays.equals(content, 0, HEADER.length, HEADER, 0, HEADER.length)) {
            return Optional.empty();
        }
        byte[] binary = Arrays.copyOfRange(content, BINARY_START, content.length);
        if (!Arrays.equals(digest(name, binary), Arrays.copyOfRange(content, HEADER.length, BINARY_START))) {
            return Optional.empty();
        }
        try {
            Files.setLastModifiedTime(file, FileTime.from(Instant.now()));
        } catch (IOException readOnly) {
            // It will only seem less recently used.
        }
        return Optional.of(binary);
    }

    void write(String key, byte[] binary) {
        if (folder == null || binary.length == 0) {
            return;
        }
        byte[] name = digest(key.getBytes(UTF_8));
        try {
            // The files are code that this user will run.
            if (folder.getFileSystem().supportedFileAttributeViews().contains("posix")) {
                Files.createDirectories(
                        folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            } else {
                Files.createDirectories(folder);
            }
            AtomicFile.write(file(folder, name), out -> {
                out.write(HEADER);
                out.write(digest(name, binary));
                out.write(binary);
            });
            if (isTimeToTrim(BINARY_START + (long) binary.length)) {
                trim(folder);
            }
        } catch (IOException | DirectoryIteratorException | WeftException e) {
            // The kernel will be compiled again.
        }
    }

    private synchronized boolean isTimeToTrim(long writtenBytes) {
        bytesUntilTrim -= writtenBytes;
        if (bytesUntilTrim >= 0) {
            return false;
        }
        bytesUntilTrim = limitBytes / 16;
        return true;
    }

    /** Drops the least recently used entries, and what killed writers left long ago. Other files are not ours. */
    private void trim(Path folder) throws IOException {
        record Entry(Path file, FileTime used, long bytes) {}
        List<Entry> entries = new ArrayList<>();
        FileTime longAgo = FileTime.from(Instant.now().minus(Duration.ofDays(1)));
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
            for (Path file : files) {
                String name = String.valueOf(file.getFileName());
                try {
                    if (ENTRY.matcher(name).matches()) {
                        BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
                        entries.add(new Entry(file, attributes.lastModifiedTime(), attributes.size()));
                    } else if (name.matches(Pattern.quote(AtomicFile.TEMPORARY_PREFIX) + "[0-9a-f]+")
                            && Files.getLastModifiedTime(file).compareTo(longAgo) < 0) {
                        Files.delete(file);
                    }
                } catch (NoSuchFileException e) {
                    // Another process was first.
                }
            }
        }
        entries.sort(Comparator.comparing(Entry::used).reversed());
        long total = 0;
        for (Entry entry : entries) {
            total += entry.bytes();
            if (total > limitBytes - limitBytes / 16) {
                Files.deleteIfExists(entry.file());
            }
        }
    }

    private static Path file(Path folder, byte[] name) {
        return folder.resolve(HexFormat.of().formatHex(name) + ".kernel");
    }

    private static byte[] digest(byte[]... parts) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            for (byte[] part : parts) {
                digest.update(part);
            }
            return digest.digest();
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }
}
