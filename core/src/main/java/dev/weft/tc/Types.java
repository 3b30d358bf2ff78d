package dev.weft.tc;

import dev.weft.tensor.DataType;
import org.jspecify.annotations.Nullable;

/** The names of the scalar types and the rules of promotion. */
final class Types {
    private Types() {}

    static @Nullable DataType named(String word) {
        return switch (word) {
            case "bool" -> DataType.BOOL;
            case "int8" -> DataType.INT8;
            case "int16" -> DataType.INT16;
            case "int32" -> DataType.INT32;
            case "int64" -> DataType.INT64;
            case "uint8" -> DataType.UINT8;
            case "uint16" -> DataType.UINT16;
            case "uint32" -> DataType.UINT32;
            case "uint64" -> DataType.UINT64;
            case "float", "float32" -> DataType.FLOAT32;
            case "double", "float64" -> DataType.FLOAT64;
            default -> null;
        };
    }

    static DataType common(DataType a, DataType b) {
        if (a.isFloat() != b.isFloat()) {
            return a.isFloat() ? a : b;
        }
        DataType wider = a == DataType.BOOL || b.bytes() > a.bytes() ? b : a;
        if (a.isSigned() == b.isSigned()) {
            return wider;
        }
        return switch (wider.bytes()) {
            case 1 -> DataType.INT8;
            case 2 -> DataType.INT16;
            case 4 -> DataType.INT32;
            default -> DataType.INT64;
        };
    }

    /** The type in which values of the given one are added or multiplied. */
    static DataType arithmetic(DataType type) {
        return type == DataType.BOOL ? DataType.INT32 : type;
    }
}
