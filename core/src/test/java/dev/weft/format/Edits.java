package dev.weft.format;

import dev.weft.vm.Executable;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.zip.CRC32C;

/** Takes saved executables apart and seals them again, going by the documented layout and not by {@link Container}. */
public final class Edits {
    private Edits() {}

    public static byte[] save(Executable executable) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        executable.saveToBinary(out);
        return out.toByteArray();
    }

    public static Executable load(byte[] file) {
        return Executable.loadFromBinary(new ByteArrayInputStream(file));
    }

    public static ByteBuffer fields(byte[] file) {
        return ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN);
    }

    public static byte[] description(byte[] file) {
        return Arrays.copyOfRange(file, 32, 32 + fields(file).getInt(12));
    }

    /** The description with one byte replaced by a number of any length. */
    public static byte[] withNumber(byte[] description, int position, long number) {
        Encoder encoder = new Encoder();
        encoder.description.write(description, 0, position);
        encoder.number(number);
        encoder.description.write(description, position + 1, description.length - position - 1);
        return encoder.description.toByteArray();
    }

    /** The file with another description, and checksums that match. */
    public static byte[] withDescription(byte[] file, byte[] description) {
        int tail = (int) fields(file).getLong(16) + 4;
        int dataStart = (32 + description.length + 63) / 64 * 64;
        byte[] edited = new byte[dataStart + tail];
        ByteBuffer fields = fields(edited).put(0, file, 0, 32).put(32, description);
        fields.put(dataStart, file, file.length - tail, tail).putInt(12, description.length);
        fields.putInt(24, checksum(edited, 32, dataStart));
        return sealHeader(edited);
    }

    public static byte[] sealHeader(byte[] file) {
        return fields(file).putInt(28, checksum(file, 0, 28)).array();
    }

    private static int checksum(byte[] bytes, int from, int to) {
        CRC32C checksum = new CRC32C();
        checksum.update(bytes, from, to - from);
        return (int) checksum.getValue();
    }
}
