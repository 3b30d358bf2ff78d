package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import ai.onnxruntime.OrtException;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResizeTest {
    private static final String IMAGE = "x:float32[1,2,n,m]; s=Shape x; ";
    private static final String TRANSFORM = " coordinate_transformation_mode=";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "7 | y=Upsample x scales=[1.0,1.0,2.0,1.5]",
                "9 | y=Upsample x [1.0,1.0,2.5,2.0] mode=linear",
                "10 | y=Resize x [1.0,1.0,0.6,3.0]",
                "11 | y=Resize x _ [1.0,1.0,2.0,4.0] nearest_mode=floor" + TRANSFORM + "asymmetric",
                "11 | y=Resize x _ [1.0,1.0,0.7,3.0] nearest_mode=floor" + TRANSFORM + "tf_half_pixel_for_nn",
                "13 | t=Mul s [1,1,3,2]; y=Resize x _ _ t; z=Resize x _ _ t nearest_mode=ceil; return y z",
                "13 | y=Resize x _ [1.0,1.0,3.0,2.0] nearest_mode=round_prefer_ceil" + TRANSFORM + "asymmetric",
                "13 | t=Add s [0,0,5,-2]; y=Resize x _ _ t nearest_mode=floor" + TRANSFORM + "asymmetric",
                "13 | t=Add s [0,0,5,-2]; y=Resize x _ _ t mode=linear" + TRANSFORM + "align_corners",
                "13 | y=Resize x _ _ [1,2,1,9] mode=linear" + TRANSFORM + "pytorch_half_pixel",
                "13 | y=Resize x _ [1.0,1.0,0.9,1.7] mode=cubic cubic_coeff_a=-0.5 exclude_outside=1",
                "13 | y=Resize x [0.0,0.0,0.2,-0.3,1.0,1.0,1.4,0.8] _ [1,2,5,8] mode=linear extrapolation_value=9.0"
                        + TRANSFORM + "tf_crop_and_resize",
                "18 | y=Resize x _ _ [4,3] axes=[3,2] mode=linear antialias=1",
                "18 | y=Resize x _ [0.4,1.5] axes=[2,3] mode=cubic antialias=1 exclude_outside=1",
                "18 | y=Resize x _ _ [9,11] axes=[2,3] mode=linear keep_aspect_ratio_policy=not_larger",
                "18 | y=Resize x _ _ [4,5] axes=[2,3] mode=linear keep_aspect_ratio_policy=not_smaller",
                "19 | y=Resize x _ [2.3,0.6] axes=[-2,-1] mode=linear" + TRANSFORM + "half_pixel_symmetric",
            })
    void oneSymbolicGraphAgreesWithOnnxRuntime(int opset, String nodes) throws IOException, OrtException {
        // ONNX Runtime wants opset 11's region of interest given, if only empty.
        String given = opset == 11 ? "e=Slice [0.0] [0] [0]; " + nodes.replace("x _", "x e") : nodes;
        assertThat(new Comparison(folder, opset, IMAGE + given).agreesWithOnnxRuntime())
                .isTrue();
    }

    /** In float32, 10 times 1.3 is 13 but 90 times 1.3 is less than 117. */
    @Test
    void aScaleThatNoFractionMatchesIsCompiledForEachSize() throws IOException, OrtException {
        String text = "x:float32[n,m]; y=Resize x _ [1.3,1.0] mode=linear";
        assertThat(new Comparison(folder, 13, text, new long[] {10, 2}, new long[] {90, 2}).agreesWithOnnxRuntime())
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "13 | x=Cast [0,255,10] to=2; y=Resize x _ [2.0] mode=linear | uint8[6] 0 64 191 194 71 10",
                "13 | x=Cast [0,255] to=2; y=Resize x _ [2.0] mode=cubic | uint8[4] 0 58 197 255",
                "13 | y=Resize [1,2,3] _ [0.2] | int64[0]",
                "13 | x=ConstantOfShape [0,2]; y=Resize x _ [2.0,1.5] mode=linear | float32[0,3]",
                "6 | x=Reshape [1.0,3.0] [1,1,1,2]; y=Upsample x height_scale=1.0 width_scale=2.0 mode=bilinear"
                        + " | float32[1,1,1,4] 1 2 3 3",
            })
    void edgeCasesFollowTheSpecification(int opset, String text, String expected) throws IOException {
        new Comparison(folder, opset, text).gives(expected);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "y=Resize x | exactly one of scales and sizes",
                "y=Resize x _ [2.0] | must have 4 entries, not 1",
                "y=Resize x _ [1.0,1.0,0.0,1.0] | must be positive",
                "y=Resize x _ _ s mode=area | mode=area",
                "y=Resize x [0.0] _ s" + TRANSFORM + "tf_crop_and_resize | roi",
            })
    void badArgumentsAreRefused(String nodes, String problem) {
        Comparison.assertRefused(folder, 19, IMAGE + nodes, problem);
    }
}
