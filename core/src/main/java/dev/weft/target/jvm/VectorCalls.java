package dev.weft.target.jvm;

import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.ByteOrder;

/** Writes calls of the Vector API. Each takes its receiver and arguments from the stack, as its comment lists them. */
record VectorCalls(CodeBuilder code) {
    private static final ClassDesc VECTOR = ClassDesc.of(VectorSupport.PACKAGE, "Vector");
    private static final ClassDesc SPECIES = ClassDesc.of(VectorSupport.PACKAGE, "VectorSpecies");
    private static final ClassDesc OPERATORS = ClassDesc.of(VectorSupport.PACKAGE, "VectorOperators");
    private static final ClassDesc MASK = Kind.MASK.vector;
    private static final ClassDesc BYTE_ORDER = ClassDesc.of("java.nio.ByteOrder");

    void species(Kind kind) {
        code.getstatic(kind.vector, "SPECIES_PREFERRED", SPECIES);
    }

    /** Species, scalar. */
    void broadcast(Kind kind) {
        if (kind == Kind.MASK) {
            code.invokeinterface(SPECIES, "maskAll", MethodTypeDesc.of(MASK, CD_boolean));
        } else {
            invokeStatic(kind, "broadcast", SPECIES, kind.lane.upperBound());
        }
    }

    /** Species, array, position. */
    void fromArray(Kind kind) {
        invokeStatic(kind, "fromArray", SPECIES, kind.array(), CD_int);
    }

    /** Vector, array, position. */
    void intoArray(Kind kind) {
        invoke(kind, "intoArray", CD_void, kind.array(), CD_int);
    }

    /** Species, segment, offset. */
    void fromMemory(Kind kind) {
        byteOrder();
        invokeStatic(kind, "fromMemorySegment", SPECIES, Locals.SEGMENT, CD_long, BYTE_ORDER);
    }

    /** Vector, segment, offset. */
    void intoMemory(Kind kind) {
        byteOrder();
        invoke(kind, "intoMemorySegment", CD_void, Locals.SEGMENT, CD_long, BYTE_ORDER);
    }

    /** Whether the API has a species of this many bytes by name. */
    static boolean hasSpecies(int bytes) {
        return bytes == 8 || bytes == 16 || bytes == 32 || bytes == 64;
    }

    /** The species that a vector of narrow integers has in memory. */
    void narrowSpecies(Value vector) {
        code.getstatic(
                narrow(vector.type()),
                "SPECIES_" + vector.lanes() * vector.type().bits(),
                SPECIES);
    }

    /** Narrow species, segment, offset. Gives ints. */
    void widenFromMemory(DataType type) {
        byteOrder();
        code.invokestatic(
                narrow(type),
                "fromMemorySegment",
                MethodTypeDesc.of(narrow(type), SPECIES, Locals.SEGMENT, CD_long, BYTE_ORDER));
        ClassDesc conversion =
                operator((type.isSigned() ? "" : "ZERO_EXTEND_") + (type.bytes() == 1 ? "B2I" : "S2I"), "Conversion");
        species(Kind.INT);
        convertShape(conversion, Kind.INT.vector);
    }

    /** Ints. Gives them as they lie in memory. */
    void narrowLanes(Value vector) {
        ClassDesc conversion = operator(vector.type().bytes() == 1 ? "I2B" : "I2S", "Conversion");
        narrowSpecies(vector);
        convertShape(conversion, narrow(vector.type()));
    }

    /** Narrow vector, segment, offset. */
    void narrowIntoMemory(DataType type) {
        byteOrder();
        code.invokevirtual(
                narrow(type), "intoMemorySegment", MethodTypeDesc.of(CD_void, Locals.SEGMENT, CD_long, BYTE_ORDER));
    }

    private void convertShape(ClassDesc conversion, ClassDesc result) {
        code.iconst_0().invokevirtual(VECTOR, "convertShape", MethodTypeDesc.of(VECTOR, conversion, SPECIES, CD_int));
        code.checkcast(result);
    }

    private static ClassDesc narrow(DataType type) {
        return ClassDesc.of(VectorSupport.PACKAGE, type.bytes() == 1 ? "ByteVector" : "ShortVector");
    }

    private void byteOrder() {
        code.getstatic(BYTE_ORDER, ByteOrder.nativeOrder().toString(), BYTE_ORDER);
    }

    /** Vector. */
    void unary(Kind kind, String operator) {
        ClassDesc type = operator(operator, "Unary");
        invoke(kind, "lanewise", kind.vector, type);
    }

    /** Vector, vector. */
    void binary(Kind kind, String operator, boolean associative) {
        operator(operator, associative ? "Associative" : "Binary");
        code.swap();
        invoke(kind, "lanewise", kind.vector, OPERATORS.nested("Binary"), VECTOR);
    }

    /** Vector, vector, vector. */
    void fma(Kind kind) {
        ClassDesc type = operator("FMA", "Ternary");
        code.dup_x2().pop();
        invoke(kind, "lanewise", kind.vector, type, VECTOR, VECTOR);
    }

    /** Vector, vector. The mask has their species. */
    void compare(Kind kind, String operator) {
        ClassDesc type = operator(operator, "Comparison");
        code.swap();
        invoke(kind, "compare", MASK, type, VECTOR);
    }

    /** Vector for false, vector for true, mask of their species. */
    void blend(Kind kind) {
        invoke(kind, "blend", kind.vector, VECTOR, MASK);
    }

    /** Vector. The kinds have one width. */
    void convert(Kind from, Kind to) {
        ClassDesc type = operator(from.name().charAt(0) + "2" + to.name().charAt(0), "Conversion");
        code.iconst_0().invokevirtual(VECTOR, "convert", MethodTypeDesc.of(VECTOR, type, CD_int));
        code.checkcast(to.vector);
    }

    /** Vector. */
    void reinterpret(Kind to) {
        String name = "reinterpretAs" + to.name().charAt(0) + to.field.substring(1);
        code.invokevirtual(VECTOR, name, MethodTypeDesc.of(to.vector));
    }

    /** Mask. */
    void castMask(Kind from, Kind to) {
        if (from != to) {
            species(to);
            invoke(Kind.MASK, "cast", MASK, SPECIES);
        }
    }

    /** Mask. */
    void not() {
        invoke(Kind.MASK, "not", MASK);
    }

    /** Mask, mask. */
    void combineMasks(String method) {
        invoke(Kind.MASK, method, MASK, MASK);
    }

    private ClassDesc operator(String name, String family) {
        ClassDesc type = OPERATORS.nested(family);
        code.getstatic(OPERATORS, name, type);
        return type;
    }

    private void invoke(Kind kind, String name, ClassDesc result, ClassDesc... parameters) {
        code.invokevirtual(kind.vector, name, MethodTypeDesc.of(result, parameters));
    }

    private void invokeStatic(Kind kind, String name, ClassDesc... parameters) {
        code.invokestatic(kind.vector, name, MethodTypeDesc.of(kind.vector, parameters));
    }
}
