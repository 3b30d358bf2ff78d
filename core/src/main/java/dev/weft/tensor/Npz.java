package dev.weft.tensor;

import dev.weft.WeftException;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** NumPy's .npz format: a zip archive with one .npy entry for each name. */
final class Npz {
    private static final String SUFFIX = ".npy";

    /** Deflate spends at least 2 bits on a run of 258 bytes. */
    private static final long MAX_DEFLATE_RATIO = 1032;

    private static final int MAX_NAME_BYTES = 0xFFFF - SUFFIX.length();

    /** A fixed date, so that equal tensors give equal files. */
    private static final LocalDateTime ENTRY_TIME = LocalDateTime.of(2000, 1, 1, 0, 0);

    private Npz() {}

    static Map<String, Tensor> read(Path file) throws IOException {
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        // Entries could share their bytes, so it is their sum that must fit the file.
        long unclaimedBytes = Files.size(file);
        try (ZipFile zip = new ZipFile(file.toFile())) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                if (entry.isDirectory()) {
                    continue;
                }
                String name = entry.getName();
                try {
                    String key = name.endsWith(SUFFIX) ? name.substring(0, name.length() - SUFFIX.length()) : name;
                    if (tensors.containsKey(key)) {
                        throw new WeftException("the name appears twice");
                    }
                    tensors.put(key, readEntry(zip, entry, unclaimedBytes));
                    unclaimedBytes -= entry.getCompressedSize();
                } catch (IOException | WeftException e) {
                    throw new WeftException("entry " + name + ": " + e.getMessage(), e);
                }
            }
        } catch (ZipException | EOFException | IllegalArgumentException e) {
            // The last is how ZipFile reports text that is not UTF-8.
            throw new WeftException("truncated, or not a .npz file, as numpy.savez writes", e);
        }
        return tensors;
    }

    static void write(OutputStream out, Map<String, Tensor> tensors, boolean compressed) throws IOException {
        try (ZipOutputStream zip = new ZipOutputStream(out)) {
            for (Map.Entry<String, Tensor> named : tensors.entrySet()) {
                if (named.getKey().getBytes(StandardCharsets.UTF_8).length > MAX_NAME_BYTES) {
                    throw new WeftException("a name cannot be longer than " + MAX_NAME_BYTES + " bytes");
                }
                ZipEntry entry = new ZipEntry(named.getKey() + SUFFIX);
                entry.setTimeLocal(ENTRY_TIME);
                if (!compressed) {
                    // A stored entry states its size and checksum before its bytes.
                    CheckedOutputStream summed = new CheckedOutputStream(OutputStream.nullOutputStream(), new CRC32());
                    entry.setMethod(ZipEntry.STORED);
                    entry.setSize(Npy.write(summed, named.getValue()));
                    entry.setCrc(summed.getChecksum().getValue());
                }
                zip.putNextEntry(entry);
                Npy.write(zip, named.getValue());
                zip.closeEntry();
            }
        }
    }

    private static Tensor readEntry(ZipFile zip, ZipEntry entry, long unclaimedBytes) throws IOException {
        long ratio = entry.getMethod() == ZipEntry.STORED ? 1 : MAX_DEFLATE_RATIO;
        if (entry.getCompressedSize() > unclaimedBytes || entry.getSize() / ratio > entry.getCompressedSize()) {
            throw new WeftException("it claims more bytes than the archive can hold");
        }
        // ZipFile itself never looks at the checksum.
        try (CheckedInputStream in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
            Tensor tensor = Npy.read(in, entry.getSize());
            if (in.read() >= 0) {
                throw new WeftException("it has more bytes than " + tensor + " needs");
            }
            if (in.getChecksum().getValue() != entry.getCrc()) {
                throw new WeftException("its checksum is wrong");
            }
            return tensor;
        }
    }
}
