package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.device.Devices;
import dev.weft.tensor.DataType;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What gets tensor cores or one kernel on CUDA, and that the largest tiles fit in registers. Nothing here is run. */
class CudaContractionTest {
    private static final String PRODUCT = "y=MatMul x w";

    private static String source(ModelText text, boolean tf32) {
        try (Model model = Weft.load(text.bytes(), Options.defaults().withTf32(tf32))) {
            return model.describe("cuda", Map.of());
        }
    }

    private static ModelText layer(DataType type, String input, String node, long... weights) {
        return new ModelText(17, "x:" + type + input + ";" + node)
                .with("w", Runs.random(new Random(1), DataType.FLOAT32, weights).to(type));
    }

    @ParameterizedTest
    @CsvSource({
        "FLOAT32, false, false",
        "FLOAT32, true, true",
        "FLOAT64, true, false",
        "FLOAT16, false, true",
        "BFLOAT16, false, true"
    })
    void tensorCoresNeedNarrowWeightsOrPermission(DataType type, boolean tf32, boolean expected) {
        ModelText product = layer(type, "[64,128]", PRODUCT, 128, 128);
        ModelText convolution = layer(type, "[4,32,16,16]", "y=Conv x w pads=[1,1,1,1]", 64, 32, 3, 3);
        assertThat(source(product, tf32).contains("mma.sync")).isEqualTo(expected);
        assertThat(source(convolution, tf32).contains("mma.sync")).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "k:float32[b,4,n,16]; v:float32[b,4,n,16]; t=Transpose k perm=[0,1,3,2]; s=MatMul q t; w=Softmax s; y=MatMul w v",
                "k:float32[b,2,m,16]; v:float32[b,2,m,8]; y=Attention q k v is_causal=1",
                "k:float32[b,4,m,16]; v:float32[b,4,m,16]; mask:bool[n,m]; y=Attention q k v mask softcap=30.0"
            })
    void attentionKeepsItsScoresInOneKernel(String text) {
        assertThat(source(new ModelText(23, "q:float32[b,4,n,16];" + text), false))
                .contains("// kernel attention")
                .doesNotContain("// kernel product", "// kernel reduce");
    }

    @ParameterizedTest
    @CsvSource({"FLOAT32, 80", "FLOAT32, 90", "FLOAT16, 90"})
    void theLargestTileSpillsNothing(DataType type, int computeCapability) {
        String listing = source(layer(type, "[16384,128]", PRODUCT, 128, 256), false);
        String product =
                listing.substring(listing.indexOf("// kernel product ")).split("// launched as", 2)[0];
        assertThat(Devices.nvrtc().compile(product, computeCapability).log())
                .contains(" 0 bytes spill stores, 0 bytes spill loads");
    }
}
