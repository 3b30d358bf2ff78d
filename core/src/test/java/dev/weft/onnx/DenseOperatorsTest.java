package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import ai.onnxruntime.OrtException;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Rearrangements, statistics, losses, warps and transforms, at the sizes and opsets that ONNX's node tests lack. */
class DenseOperatorsTest {
    private static final String IMAGE = "x:float32[2,4,n,m]; ";
    private static final String CHANNELS = "a:float32[4]; b:float32[4]; ";
    private static final String GRID = "g:float32[2,m,3,2]; y=GridSample x g ";
    private static final String LABELS = "i:int64[2,n,m]; l=Mod i 4; w=Abs [0.5,1.0,2.0,3.0]; ";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "7 | y=DepthToSpace x blocksize=2; z=SpaceToDepth y blocksize=2; return y z",
                "13 | d:float32[1,8,n,m]; y=DepthToSpace d blocksize=2 mode=CRD",
                "10 | d:float32[n,3,m]; y=ReverseSequence d [1,6,4]",
                "13 | d:int64[n,m]; i:int64[n]; l=Abs i; y=ReverseSequence d l batch_axis=0 time_axis=1",
                "18 | y=CenterCropPad x [9,4] axes=[2,-1]",
                "9 | d:float32[n,m]; y=EyeLike d k=-2 dtype=7",
                "17 | s=Shape x; k=Gather s 3; y=HannWindow k; z=BlackmanWindow k periodic=0; w=HammingWindow 9; return y z w",
                "17 | y=MelWeightMatrix 8 64 16000 20.0 7600.0",
                "7 | " + CHANNELS + "y=InstanceNormalization x a b epsilon=0.01",
                "21 | " + CHANNELS + "y=GroupNormalization x a b num_groups=2",
                "15 | " + CHANNELS + "v=Abs b; y,p,q=BatchNormalization x a b a v training_mode=1 momentum=0.7",
                "13 | y=MeanVarianceNormalization x",
                "8 | y=MeanVarianceNormalization x; z=MeanVarianceNormalization x across_channels=1 normalize_variance=0; return y z",
                "8 | y=ImageScaler x scale=0.5 bias=[1.0,2.0,3.0,4.0]; z=Affine y alpha=2.0 beta=-1.0; w=Scale z scale=3.0",
                "8 | y=ScaledTanh x alpha=2.0 beta=0.5; z=ParametricSoftplus x alpha=2.0 beta=0.5; w=ThresholdedRelu x alpha=0.1; return y z w",
                "8 | d:float32[n,m,7,9]; y=Crop d border=[1,2,3,0]; z=Crop d border=[1,2,0,0] scale=[4,3]; return y z",
                "9 | y=DynamicSlice x [1,-2] [3,100] [1,3]",
                "7 | y=LpNormalization x p=1 axis=1; z=LpNormalization x; return y z",
                "7 | y=LRN x size=3 alpha=0.5 bias=2.0",
                "13 | " + LABELS + "y,p=SoftmaxCrossEntropyLoss x l w ignore_index=2",
                "13 | " + LABELS + "y=NegativeLogLikelihoodLoss x l reduction=none",
                "16 | " + GRID + "mode=bilinear",
                "16 | " + GRID + "mode=bicubic padding_mode=reflection align_corners=1",
                "20 | " + GRID + "mode=nearest padding_mode=border",
                "20 | " + GRID + "padding_mode=reflection",
                "20 | d:float32[1,2,3,n,m]; g:float32[1,2,n,2,3]; y=GridSample d g align_corners=1",
                "20 | t:float32[2,2,3]; s=Shape x; y=AffineGrid t s",
                "19 | w:float32[6,2,3,3]; o:float32[2,36,n,m]; b:float32[6]; k:float32[2,18,n,m]; y=DeformConv x w o b k group=2 offset_group=2 pads=[1,1,1,1]",
                "17 | d:float32[n,12,m,2]; y=DFT d; z=DFT d 16 inverse=1; return y z",
                "20 | d:float32[n,10,1]; y=DFT d 8 -2 onesided=1",
                "17 | d:float32[n,40,1]; w:float32[16]; y=STFT d 5 w",
            })
    void oneSymbolicGraphAgreesWithOnnxRuntime(int opset, String nodes) throws IOException, OrtException {
        assertThat(new Comparison(folder, opset, IMAGE + nodes).agreesWithOnnxRuntime())
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "18 | i:int64[2]; s=Mul i i; y=CenterCropPad x s axes=[2,3]",
                "17 | i:int64[]; s=Abs i; k=Add s 2; y=HannWindow k",
                "20 | d:float32[n,m,2]; y=DFT d",
                "20 | d:float32[n,m,1]; i:int64[]; s=Abs i; k=Add s 2; a=Mod i 2; y=DFT d k a",
                "17 | d:float32[n,40,1]; i:int64[]; s=Abs i; y=STFT d s _ 8 onesided=0",
            })
    void argumentsFromInputsAgreeWithOnnxRuntime(int opset, String nodes) throws IOException, OrtException {
        new Comparison(folder, opset, IMAGE + nodes).agreesWithOnnxRuntime();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "20 | t=Reshape [1.0,0.0,0.0,0.0,1.0,0.0] [1,2,3]; y=AffineGrid t [1,1,1,2] align_corners=1 | float32[1,1,2,2] -1 0 1 0",
                "10 | x=Reshape [1,2,3,4] [2,2]; y=ReverseSequence x [0,2] | int64[2,2] 1 4 3 2",
                "17 | x=Reshape [1.0,2.0,3.0,4.0,5.0,7.0] [1,3,2]; y=STFT x 1 _ 2 onesided=0 | float32[1,2,2,2] 4 6 -2 -2 8 11 -2 -3",
                "9 | x=Reshape [1.0,5.0] [2,1]; y,a,b,c,d=BatchNormalization x [1.0] [0.0] [0.0] [1.0] | float32[1] 4",
                "7 | x=Reshape [1.0,2.0,5.0,2.0] [2,1,2]; p=Reshape [1.0,1.0] [1,2]; y,a,b,c=BatchNormalization x p p p p spatial=0 | float32[1,2] 3 2",
            })
    void edgeCasesGiveTheDocumentedValues(int opset, String text, String expected) throws IOException {
        new Comparison(folder, opset, text).gives(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"y=Add r x", "u=Unsqueeze x [1]; y=MatMul r u", "y=CumSum r 1"})
    void aWeightMayBeReshapedToSymbolicSizes(String nodes) throws IOException, OrtException {
        String text =
                "x:float32[m]; c=Range 0.0 600.0 1.0; w=Sin c; s=Shape x; t=Concat [-1] s axis=0; r=Reshape w t; ";
        new Comparison(folder, 18, text + nodes, new long[] {1, 6}, new long[] {1, 20}).agreesWithOnnxRuntime();
        String square = "x:float32[m]; z:float32[n,m]; c=Range 0.0 600.0 1.0; w=Sin c; s=Shape z; r=Reshape w s; ";
        new Comparison(folder, 18, square + nodes, new long[] {100, 6}, new long[] {30, 20}).agreesWithOnnxRuntime();
    }

    /** A power of two, a composite and a prime, each too long for one matrix. */
    @ParameterizedTest
    @CsvSource({"1024", "600", "521"})
    void longTransformsAgreeWithOnnxRuntime(int length) throws IOException, OrtException {
        String text = "d:float64[1,20,2]; y=DFT d " + length;
        new Comparison(folder, 17, text, new long[] {1, 1}).agreesWithOnnxRuntime();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "y=DepthToSpace x blocksize=3 | channels",
                "y=SpaceToDepth x blocksize=0 | blocksize",
                "y=ReverseSequence x [1,1,3,1] | out of bounds",
                "l:int64[2,n,m]; y=NegativeLogLikelihoodLoss x l | out of bounds",
                "g:float32[2,3,3,3]; y=GridSample x g | grid",
                "y=DFT x | last axis",
                "d:float32[1,4,1]; y=STFT d 1 _ 8 | does not fit",
                "d:float32[1,4,5]; y=Col2Im d [4,4] [2,2] | number of blocks",
            })
    void badArgumentsAreRefused(String nodes, String problem) {
        Comparison.assertRefused(folder, 20, IMAGE + nodes, problem);
    }
}
