package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Pools of boxes, determinants and image files, which run as plain Java. */
class ImageAndMatrixOperatorsTest {
    private static final String BOXES = "r=Reshape [1.0,0.5,7.2,6.0,-3.0,2.0,4.0,15.0,2.0,2.0,2.2,2.1] [3,4]; ";
    private static final String ALIGN = BOXES + "y=RoiAlign x r [1,0,1] output_height=2 output_width=3";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "10 | " + ALIGN,
                "16 | " + ALIGN + " spatial_scale=0.5",
                "16 | " + ALIGN + " sampling_ratio=2 coordinate_transformation_mode=output_half_pixel",
                "16 | " + ALIGN + " mode=max sampling_ratio=1",
                "7 | r=Reshape [1.0,0.0,1.0,6.6,5.0,0.0,-2.0,3.0,4.0,30.0] [2,5]; y=MaxRoiPool x r pooled_shape=[3,2]",
                "11 | y=Det x",
            })
    void agreesWithOnnxRuntime(int opset, String nodes) throws IOException, OrtException {
        ModelText text = new ModelText(opset, "x:float32[2,3,n,n]; " + nodes);
        Tensor x = Runs.random(new Random(opset), DataType.FLOAT32, 2, 3, 8, 8);
        try (Model model = Weft.load(text.bytes())) {
            List<Tensor> actual = List.copyOf(model.run(Map.of("x", x)).values());
            Runs.assertClose(nodes, actual, Runs.reference(text.bytes(), List.of(x)), 1e-5);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                BOXES + "y=RoiAlign x r [0,2,0] | image 2 of a batch of 2",
                "r=Reshape [0.0,0.0,1.0e30,1.0] [1,4]; y=RoiAlign x r [0] | samples",
                "y=Det x | square",
            })
    void badArgumentsAreRefused(String nodes, String problem) {
        Comparison.assertRefused(folder, 16, "x:float32[2,3,n,m]; " + nodes, problem);
    }

    @ParameterizedTest
    @CsvSource({"png, RGB, 200 100 50 0 0 255", "bmp, BGR, 50 100 200 255 0 0", "tiff, Grayscale, 124 29"})
    void coloursComeInTheFormatAskedFor(String container, String format, String expected) throws IOException {
        BufferedImage image = new BufferedImage(2, 1, BufferedImage.TYPE_INT_RGB);
        image.setRGB(0, 0, 0xC86432);
        image.setRGB(1, 0, 0x0000FF);
        long[] samples = Arrays.stream(expected.split(" ", -1))
                .mapToLong(Long::parseLong)
                .toArray();
        Tensor pixels = decode(encode(image, container), format);
        assertThat(pixels.shape()).containsExactly(1, 2, samples.length / 2);
        assertThat(pixels.toLongArray()).isEqualTo(samples);
    }

    @Test
    void greyKeepsItsValue() throws IOException {
        BufferedImage image = new BufferedImage(1, 1, BufferedImage.TYPE_BYTE_GRAY);
        image.getRaster().setSample(0, 0, 0, 77);
        assertThat(decode(encode(image, "png"), "RGB").toLongArray()).containsExactly(77, 77, 77);
    }

    @Test
    void damagedAndHugeImagesAreRefused() throws IOException {
        byte[] bitmap = encode(new BufferedImage(9, 9, BufferedImage.TYPE_INT_RGB), "bmp");
        byte[] huge = encode(new BufferedImage(9, 9, BufferedImage.TYPE_INT_RGB), "png");
        ByteBuffer.wrap(huge).putInt(16, 30_000).putInt(20, 30_000);
        for (byte[] bad : List.of(new byte[0], new byte[40], Arrays.copyOf(bitmap, 70))) {
            assertThatThrownBy(() -> decode(bad, "RGB"))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContainingAll("\"y\"", "cannot be decoded");
        }
        assertThatThrownBy(() -> decode(huge, "RGB")).hasMessageContaining("more than 67108864 pixels");
    }

    private static byte[] encode(BufferedImage image, String container) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        ImageIO.write(image, container, bytes);
        return bytes.toByteArray();
    }

    private static Tensor decode(byte[] encoded, String format) {
        try (Model model =
                Weft.load(new ModelText(20, "x:uint8[n]; y=ImageDecoder x pixel_format=" + format).bytes())) {
            return model.run(Map.of("x", Tensor.of(encoded).asUnsigned()))
                    .values()
                    .iterator()
                    .next();
        }
    }
}
