package dev.weft.proto;

import dev.weft.tensor.DataType;
import org.jspecify.annotations.Nullable;

/** The codes of ONNX's {@code TensorProto.DataType}. */
public final class ElementTypes {
    /** By code. Those that Weft supports are spelt as {@link DataType} spells them. */
    private static final String[] NAMES = ("undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16"
                    + " float64 uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2"
                    + " float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2")
            .split(" ", -1);

    private static final DataType[] TYPES = DataType.values();

    private ElementTypes() {}

    /** Null for a type that Weft does not support. */
    public static @Nullable DataType dataType(int code) {
        for (DataType type : TYPES) {
            if (code(type) == code) {
                return type;
            }
        }
        return null;
    }

    public static int code(DataType type) {
        return switch (type) {
            case FLOAT32 -> 1;
            case UINT8 -> 2;
            case INT8 -> 3;
            case UINT16 -> 4;
            case INT16 -> 5;
            case INT32 -> 6;
            case INT64 -> 7;
            case STRING -> 8;
            case BOOL -> 9;
            case FLOAT16 -> 10;
            case FLOAT64 -> 11;
            case UINT32 -> 12;
            case UINT64 -> 13;
            case BFLOAT16 -> 16;
            case FLOAT8E4M3FN -> 17;
            case FLOAT8E4M3FNUZ -> 18;
            case FLOAT8E5M2 -> 19;
            case FLOAT8E5M2FNUZ -> 20;
            case UINT4 -> 21;
            case INT4 -> 22;
            case FLOAT4E2M1 -> 23;
            case FLOAT8E8M0 -> 24;
            case UINT2 -> 25;
            case INT2 -> 26;
        };
    }

    /** A name for messages, for any code. */
    public static String name(int code) {
        return code >= 0 && code < NAMES.length ? NAMES[code] : "number " + code;
    }
}
