package dev.weft.tensor;

import dev.weft.WeftException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.regex.Pattern;

/** NumPy's strings: each takes the same number of bytes, and is padded with zeros to fill them. */
final class NpyStrings {
    /** U counts code points, of four bytes each, and S the bytes of UTF-8. */
    static final Pattern TYPE_CODE = Pattern.compile("[US][1-9]\\d{0,7}");

    private static final int LONGEST = 99_999_999;

    private final int widthBytes;
    private final Charset charset;

    NpyStrings(String typeCode, boolean bigEndian) {
        boolean wide = typeCode.startsWith("U");
        this.widthBytes = Integer.parseInt(typeCode.substring(1)) * (wide ? Integer.BYTES : 1);
        this.charset =
                !wide ? StandardCharsets.UTF_8 : bigEndian ? StandardCharsets.UTF_32BE : StandardCharsets.UTF_32LE;
    }

    /** The narrowest type that holds them all. */
    static String typeCode(Tensor tensor) {
        int longest = 1;
        for (String text : tensor.toStringArray()) {
            longest = Math.max(longest, text.codePointCount(0, text.length()));
        }
        if (longest > LONGEST) {
            throw new WeftException("a string cannot be longer than " + LONGEST + " characters");
        }
        return "U" + longest;
    }

    Tensor read(InputStream in, long availableBytes, long[] shape, boolean fortranOrder) throws IOException {
        long count = Tensor.elementCountOf(DataType.STRING, shape);
        if (count > Math.min(availableBytes / widthBytes, Integer.MAX_VALUE - 8)) {
            throw new WeftException("truncated: " + Tensor.describe(DataType.STRING, shape) + " needs " + widthBytes
                    + " bytes for each element, but only " + availableBytes + " follow the header");
        }
        String[] strings = new String[(int) count];
        for (int i = 0; i < count; i++) {
            byte[] bytes = in.readNBytes(widthBytes);
            if (bytes.length < widthBytes) {
                throw new WeftException("truncated inside element " + i);
            }
            String padded = new String(bytes, charset);
            int end = padded.length();
            while (end > 0 && padded.charAt(end - 1) == 0) {
                end--;
            }
            strings[fortranOrder ? rowMajor(i, shape) : i] = padded.substring(0, end);
        }
        return Tensor.of(strings, shape);
    }

    private static int rowMajor(long columnMajor, long[] shape) {
        long rest = columnMajor;
        long position = 0;
        for (long size : shape) {
            position = position * size + rest % size;
            rest /= size;
        }
        return (int) position;
    }

    /** Gives the byte count. */
    long write(OutputStream out, Tensor tensor) throws IOException {
        for (String text : tensor.toStringArray()) {
            out.write(Arrays.copyOf(text.getBytes(charset), widthBytes));
        }
        return tensor.elementCount() * widthBytes;
    }
}
