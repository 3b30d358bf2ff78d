package dev.weft.onnx.host;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.util.Iterator;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;
import javax.imageio.stream.MemoryCacheImageInputStream;

/** Decodes images. This class alone needs the optional module {@code java.desktop}, so look for that first. */
public final class Images {
    /** A few bytes can claim any size, and the decoded image lies on the heap. */
    private static final long MAXIMUM_PIXELS = 1 << 26;

    private Images() {}

    /** Gives {@code uint8[height, width, channels]} in one of ONNX's pixel formats: RGB, BGR or Grayscale. */
    public static Tensor decode(byte[] encoded, String format) {
        BufferedImage image = read(encoded);
        int channels = format.equals("Grayscale") ? 1 : 3;
        boolean redFirst = format.equals("RGB");
        Tensor result = Tensor.zeros(DataType.UINT8, image.getHeight(), image.getWidth(), channels);
        long element = 0;
        for (int y = 0; y < image.getHeight(); y++) {
            Interrupts.check();
            for (int colour : row(image, y)) {
                for (int channel = 0; channel < channels; channel++) {
                    int value =
                            channels == 1 ? luma(colour) : colour >> (Byte.SIZE * (redFirst ? 2 - channel : channel));
                    result.data().set(ValueLayout.JAVA_BYTE, element++, (byte) value);
                }
            }
        }
        return result;
    }

    private static BufferedImage read(byte[] encoded) {
        // ImageIO's own stream would write a temporary file.
        try (ImageInputStream in = new MemoryCacheImageInputStream(new ByteArrayInputStream(encoded))) {
            Iterator<ImageReader> readers = ImageIO.getImageReaders(in);
            if (!readers.hasNext()) {
                throw new IOException("its format is not supported by any reader of javax.imageio");
            }
            ImageReader reader = readers.next();
            try {
                reader.setInput(in, true, true);
                if ((long) reader.getWidth(0) * reader.getHeight(0) > MAXIMUM_PIXELS) {
                    throw new IOException("it has more than " + MAXIMUM_PIXELS + " pixels");
                }
                return reader.read(0);
            } finally {
                reader.dispose();
            }
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            // The JDK's readers answer damaged files with all of these.
            throw new WeftException("the image cannot be decoded: " + e.getMessage(), e);
        }
    }

    /** As 0xRRGGBB, below an alpha that is ignored. */
    private static int[] row(BufferedImage image, int y) {
        ColorModel model = image.getColorModel();
        int width = image.getWidth();
        if (model.getColorSpace().getType() != ColorSpace.TYPE_GRAY || model.getComponentSize(0) > Short.SIZE) {
            return image.getRGB(0, y, width, 1, null, 0, width);
        }
        // Java takes grey for linear light, and getRGB would brighten it.
        int[] row = image.getRaster().getSamples(0, y, width, 1, 0, new int[width]);
        int white = (1 << model.getComponentSize(0)) - 1;
        for (int x = 0; x < width; x++) {
            row[x] = (row[x] * 0xFF + white / 2) / white * 0x010101;
        }
        return row;
    }

    /** The weights of ITU-R BT.601, in 16 bits. */
    private static int luma(int colour) {
        return (19595 * ((colour >> 16) & 0xFF) + 38470 * ((colour >> 8) & 0xFF) + 7471 * (colour & 0xFF) + 0x8000)
                >> 16;
    }
}
