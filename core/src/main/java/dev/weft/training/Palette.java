package dev.weft.training;

import java.util.Locale;

/** The colours of the training profiler's regions. */
public final class Palette {
    public static final int PASS = 0;
    public static final int BATCH = 1;
    public static final int FORWARD = 2;
    public static final int BACKWARD = 3;
    public static final int OPTIMIZE = 4;
    public static final int OTHER = 5;

    private static final int[] COLORS = {
        0x3366CC, 0xDC3912, 0xFF9900, 0x109618, 0x990099, 0x3B3EAC, 0x0099C6, 0xDD4477, 0x66AA00, 0xB82E2E,
        0x316395, 0x994499, 0x22AA99, 0xAAAA11, 0x6633CC, 0xE67300, 0x8B0707, 0x329262, 0x5574A6, 0x3B3EAC
    };

    private Palette() {}

    /** The palette repeats. */
    public static int color(int index) {
        return COLORS[Math.floorMod(index, COLORS.length)];
    }

    /** The type is an ONNX operator or a kind of the layer API. */
    public static int indexOf(String layerType) {
        String type = layerType.toLowerCase(Locale.ROOT).replaceAll("[ _]", "");
        return switch (type) {
            case "dense", "gemm", "matmul" -> 6;
            case "convolution", "conv", "convtranspose" -> 7;
            case "input" -> 9;
            case "batchnorm", "batchnormalization" -> 10;
            case "softmax" -> 11;
            case "relu" -> 12;
            case "split", "sum", "residual" -> 13;
            default -> type.endsWith("pool") ? 8 : OTHER;
        };
    }
}
