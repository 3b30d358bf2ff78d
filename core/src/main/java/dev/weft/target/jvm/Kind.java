package dev.weft.target.jvm;

import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;

/**
 * How the JVM holds a value's lanes. A scalar integer or bool is a {@code long}, as in {@code Scalars}. A vector of
 * bools is a mask of the float species that has as many lanes. Narrow integers are extended to the lanes of an int
 * vector.
 */
enum Kind {
    FLOAT(TypeKind.FLOAT, "floats", "FloatVector"),
    DOUBLE(TypeKind.DOUBLE, "doubles", "DoubleVector"),
    INT(TypeKind.INT, "ints", "IntVector"),
    LONG(TypeKind.LONG, "longs", "LongVector"),
    MASK(TypeKind.BOOLEAN, "flags", "VectorMask");

    final TypeKind lane;

    /** The array of {@link Frame} that holds such lanes. */
    final String field;

    @SuppressWarnings("ImmutableEnumChecker") // A descriptor is immutable, but not marked so.
    final ClassDesc vector;

    Kind(TypeKind lane, String field, String vector) {
        this.lane = lane;
        this.field = field;
        this.vector = ClassDesc.of(VectorSupport.PACKAGE, vector);
    }

    ClassDesc array() {
        return lane.upperBound().arrayType();
    }

    static Kind of(Value value) {
        return value.isVector() ? ofVector(value.type()) : ofScalar(value.type());
    }

    static Kind ofScalar(DataType type) {
        return type == DataType.FLOAT32 ? FLOAT : type == DataType.FLOAT64 ? DOUBLE : LONG;
    }

    static Kind ofVector(DataType type) {
        return type == DataType.BOOL ? MASK : type.isInteger() && type.bytes() <= 4 ? INT : ofScalar(type);
    }

    /** The kind whose species a vector has. */
    static Kind speciesOf(Value vector) {
        if (vector.type() != DataType.BOOL) {
            return of(vector);
        }
        return 4 * vector.lanes() == VectorSupport.BYTES ? FLOAT : DOUBLE;
    }
}
