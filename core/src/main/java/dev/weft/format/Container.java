package dev.weft.format;

import dev.weft.WeftException;
import dev.weft.io.OpenFile;
import dev.weft.memory.Storage;
import dev.weft.memory.Transfers;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import java.util.zip.Checksum;

/**
 * The frame of a .weft file: a header, the description, the data area and that area's checksum. Each of the three has a
 * checksum of its own, so damage to the first two is found without reading the weights.
 */
public final class Container {
    /** A release reads every version up to its own. */
    private static final int VERSION = 1;

    /** As in PNG, the bytes round the name do not survive a transfer as text. */
    private static final byte[] MAGIC = {(byte) 0x89, 'W', 'E', 'F', 'T', '\r', '\n', 0x1A};

    public static final int MAGIC_BYTES = MAGIC.length;

    private static final int HEADER_BYTES = 32;
    private static final int CHECKSUM_BYTES = 4;
    private static final int PIECE_BYTES = 1 << 16;

    /** A model of a hundred kernels takes some tens of kilobytes. */
    private static final int MAXIMUM_DESCRIPTION_BYTES = 64 << 20;

    private record Header(int descriptionBytes, long dataBytes, int descriptionChecksum) {
        long dataStart() {
            return aligned(HEADER_BYTES + (long) descriptionBytes);
        }

        long fileBytes() {
            return dataStart() + dataBytes + CHECKSUM_BYTES;
        }
    }

    private Container() {}

    static long aligned(long offset) {
        return (offset + Storage.ALIGNMENT - 1) & -Storage.ALIGNMENT;
    }

    public static boolean isMagic(byte[] start) {
        return Arrays.equals(start, MAGIC);
    }

    /** Whether the file starts as a .weft file does. False if it cannot be read. */
    public static boolean hasMagic(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            return isMagic(in.readNBytes(MAGIC_BYTES));
        } catch (IOException unreadable) {
            return false;
        }
    }

    public static void write(Encoder content, OutputStream out) throws IOException {
        int length = content.description.size();
        Decoder.require(length <= MAXIMUM_DESCRIPTION_BYTES, "the description of the program passes 64 MiB");
        byte[] padded = Arrays.copyOf(
                content.description.toByteArray(), (int) aligned(HEADER_BYTES + (long) length) - HEADER_BYTES);
        byte[] header = new byte[HEADER_BYTES];
        ByteBuffer fields = littleEndian(header);
        fields.put(MAGIC).putInt(VERSION).putInt(length).putLong(content.dataBytes);
        fields.putInt(checksum(padded, padded.length));
        fields.putInt(checksum(header, HEADER_BYTES - CHECKSUM_BYTES));
        out.write(header);
        out.write(padded);
        Checksum checksum = new CRC32C();
        OutputStream data = new CheckedOutputStream(out, checksum);
        for (Block block : content.blocks) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment bytes = arena.allocate(aligned(block.byteSize()), Storage.ALIGNMENT);
                block.copyTo(bytes.asSlice(0, block.byteSize()));
                Transfers.write(bytes, data);
            }
        }
        out.write(littleEndian(new byte[CHECKSUM_BYTES])
                .putInt((int) checksum.getValue())
                .array());
    }

    /** Consumes exactly the bytes that {@link #write} wrote, and keeps the data area in memory. */
    public static Decoder read(InputStream in) throws IOException {
        Header header = readHeader(in);
        byte[] description = readDescription(in, header);
        Checksum checksum = new CRC32C();
        InputStream data = new CheckedInputStream(in, checksum);
        List<MemorySegment> pieces = new ArrayList<>();
        try {
            for (long left = header.dataBytes; left > 0; left -= DataArea.InMemory.PIECE_BYTES) {
                pieces.add(Storage.collected(Math.min(left, DataArea.InMemory.PIECE_BYTES))
                        .segment());
                Transfers.read(data, pieces.getLast());
            }
        } catch (EOFException cut) {
            throw new WeftException("data: it is cut short", cut);
        }
        checkData(in, checksum);
        return new Decoder(description, new DataArea.InMemory(pieces, header.dataBytes));
    }

    /** Checks the whole file, and leaves the data area there. */
    public static Decoder open(Path path) throws IOException {
        OpenFile file = new OpenFile(path);
        try {
            InputStream in = file.stream();
            Header header = readHeader(in);
            if (file.length() != header.fileBytes()) {
                throw new WeftException("header: the file should have " + header.fileBytes() + " bytes, but has "
                        + file.length() + (file.length() < header.fileBytes() ? ", so it is cut short" : ""));
            }
            byte[] description = readDescription(in, header);
            Checksum checksum = new CRC32C();
            byte[] piece = new byte[PIECE_BYTES];
            for (long left = header.dataBytes; left > 0; left -= PIECE_BYTES) {
                checksum.update(piece, 0, in.readNBytes(piece, 0, (int) Math.min(left, PIECE_BYTES)));
            }
            checkData(in, checksum);
            return new Decoder(description, new DataArea.InFile(file, header.dataStart(), header.dataBytes));
        } catch (IOException | RuntimeException failure) {
            file.close();
            throw failure;
        }
    }

    private static Header readHeader(InputStream in) throws IOException {
        byte[] bytes = in.readNBytes(HEADER_BYTES);
        int present = Math.min(bytes.length, MAGIC.length);
        Decoder.require(present > 0, "header: there are no bytes");
        Decoder.require(Arrays.equals(bytes, 0, present, MAGIC, 0, present), "header: not a Weft executable");
        Decoder.require(bytes.length == HEADER_BYTES, "header: it is cut short");
        ByteBuffer fields = littleEndian(bytes).position(MAGIC.length);
        int version = fields.getInt();
        Header header = new Header(fields.getInt(), fields.getLong(), fields.getInt());
        boolean intact = fields.getInt() == checksum(bytes, HEADER_BYTES - CHECKSUM_BYTES);
        if (version != VERSION) {
            throw new WeftException("version: found format version " + Integer.toUnsignedString(version)
                    + ", but this release supports version " + VERSION
                    + (intact ? "; it needs a newer Weft" : "; it needs a newer Weft, or is damaged"));
        }
        Decoder.require(intact, "header: the checksum does not match, so it is damaged");
        Decoder.require(
                header.descriptionBytes >= 0
                        && header.descriptionBytes <= MAXIMUM_DESCRIPTION_BYTES
                        && header.dataBytes >= 0
                        && header.dataBytes <= 1L << 60,
                "header: a length is out of range");
        return header;
    }

    private static byte[] readDescription(InputStream in, Header header) throws IOException {
        int length = (int) header.dataStart() - HEADER_BYTES;
        // This allocates as the bytes arrive.
        byte[] padded = in.readNBytes(length);
        Decoder.require(padded.length == length, "description: it is cut short");
        Decoder.require(
                checksum(padded, length) == header.descriptionChecksum,
                "description: the checksum does not match, so it is damaged");
        return Arrays.copyOf(padded, header.descriptionBytes);
    }

    private static void checkData(InputStream in, Checksum found) throws IOException {
        byte[] expected = in.readNBytes(CHECKSUM_BYTES);
        Decoder.require(expected.length == CHECKSUM_BYTES, "data: it is cut short");
        Decoder.require(
                littleEndian(expected).getInt() == (int) found.getValue(),
                "data: the checksum does not match, so it is damaged");
    }

    private static int checksum(byte[] bytes, int length) {
        Checksum checksum = new CRC32C();
        checksum.update(bytes, 0, length);
        return (int) checksum.getValue();
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
