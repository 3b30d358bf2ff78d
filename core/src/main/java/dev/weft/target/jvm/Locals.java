package dev.weft.target.jvm;

import static java.lang.constant.ConstantDescs.CD_long;

import dev.weft.graph.Scalars;
import dev.weft.kernel.Address;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Moves one method's values to and from the operand stack. A method that calls no other copies the shared values that it
 * names into local variables on entry, and back on exit. Any other method uses them in the frame, where they are current.
 */
final class Locals {
    static final ClassDesc FRAME = ClassDesc.of(Frame.class.getName());
    static final ClassDesc SEGMENT = ClassDesc.of("java.lang.foreign.MemorySegment");
    static final ClassDesc DATA_TYPE = ClassDesc.of(DataType.class.getName());

    private final CodeBuilder code;
    private final VectorCalls vectors;
    private final Layout layout;
    private final Layout.Usage usage;
    private final Map<Integer, Integer> slots = new HashMap<>();
    private final Map<Integer, Integer> memorySlots = new HashMap<>();
    private final Map<Integer, Value> changed = new LinkedHashMap<>();

    Locals(CodeBuilder code, Layout layout, Layout.Usage usage) {
        this.code = code;
        this.vectors = new VectorCalls(code);
        this.layout = layout;
        this.usage = usage;
    }

    void enter() {
        for (int memory = usage.memories.nextSetBit(0); memory >= 0; memory = usage.memories.nextSetBit(memory + 1)) {
            int slot = code.allocateLocal(TypeKind.REFERENCE);
            memorySlots.put(memory, slot);
            if (!usage.slices.get(memory)) {
                pushMemoryFromFrame(memory - 1);
                code.astore(slot);
            }
        }
        for (Value value : usage.values) {
            if (layout.isShared(value) && !usage.calls) {
                pushFromFrame(value, layout.place(value));
                code.storeLocal(typeOf(value), slot(value));
            }
        }
    }

    void exit() {
        for (Value value : changed.values()) {
            push(value);
            popToFrame(value, layout.place(value));
        }
    }

    void push(Value value) {
        Statement.Constant constant = layout.constant(value);
        if (constant != null) {
            pushConstant(value, constant.bits());
        } else if (layout.isShared(value) && usage.calls) {
            pushFromFrame(value, layout.place(value));
        } else {
            code.loadLocal(typeOf(value), slot(value));
        }
    }

    void pop(Value value) {
        if (layout.isShared(value) && usage.calls) {
            popToFrame(value, layout.place(value));
            return;
        }
        code.storeLocal(typeOf(value), slot(value));
        if (layout.isShared(value)) {
            changed.put(value.id(), value);
        }
    }

    /** These bits in every lane of a value like the one given. */
    void pushConstant(Value like, long bits) {
        if (like.isVector()) {
            vectors.species(Kind.speciesOf(like));
        }
        DataType type = like.type();
        switch (Kind.of(like)) {
            case FLOAT, DOUBLE -> pushFloat(type, bits);
            case INT, MASK -> code.loadConstant((int) bits);
            case LONG -> code.loadConstant(bits);
        }
        if (like.isVector()) {
            vectors.broadcast(Kind.of(like));
        }
    }

    private void pushFloat(DataType type, long bits) {
        if (Double.isNaN(Scalars.toDouble(type, bits))) {
            // The constant pool would drop a NaN's sign and payload.
            code.loadConstant(bits);
            ScalarWriter.fromBits(code, type);
        } else if (type == DataType.FLOAT32) {
            code.loadConstant(Float.intBitsToFloat((int) bits));
        } else {
            code.loadConstant(Double.longBitsToDouble(bits));
        }
    }

    void pushFromFrame(Value like, int place) {
        Kind kind = Kind.of(like);
        if (like.isVector()) {
            vectors.species(Kind.speciesOf(like));
            pushPlace(kind, place);
            vectors.fromArray(kind);
        } else {
            pushPlace(kind, place);
            code.arrayLoad(kind.lane);
        }
    }

    void popToFrame(Value like, int place) {
        Kind kind = Kind.of(like);
        if (like.isVector()) {
            pushPlace(kind, place);
            vectors.intoArray(kind);
        } else {
            code.storeLocal(kind.lane, slot(like));
            pushPlace(kind, place);
            code.loadLocal(kind.lane, slot(like)).arrayStore(kind.lane);
        }
    }

    /** Pushes one of the frame's arrays and a position in it. */
    void pushPlace(Kind kind, int place) {
        code.aload(0).getfield(FRAME, kind.field, kind.array()).loadConstant(place);
    }

    void pushMemoryFromFrame(int buffer) {
        code.aload(0).getfield(FRAME, "memories", SEGMENT.arrayType());
        code.loadConstant(buffer + 1).aaload();
    }

    void slice(Step.Slice slice) {
        pushMemoryFromFrame(slice.source());
        push(slice.startBytes());
        push(slice.lengthBytes());
        code.invokeinterface(SEGMENT, "asSlice", MethodTypeDesc.of(SEGMENT, CD_long, CD_long));
        code.astore(memorySlots.getOrDefault(slice.buffer() + 1, -1));
    }

    /** The bits of a constant, or null. */
    @Nullable
    Long constantBits(Value value) {
        Statement.Constant constant = layout.constant(value);
        return constant == null ? null : constant.bits();
    }

    void pushMemory(Address address) {
        code.aload(memorySlots.getOrDefault(address.base().buffer() + 1, -1));
    }

    /** In bytes. */
    void pushOffset(Address address) {
        long bytes = address.base().element().bytes();
        push(address.base().value());
        if (address.index() != null) {
            push(address.index());
            code.loadConstant(bytes).lmul().ladd();
        }
        if (address.displacement() != 0) {
            code.loadConstant(address.displacement() * bytes).ladd();
        }
    }

    void pushType(DataType type) {
        code.getstatic(DATA_TYPE, type.name(), DATA_TYPE);
    }

    private int slot(Value value) {
        Integer slot = slots.get(value.id());
        if (slot == null) {
            slot = code.allocateLocal(typeOf(value));
            slots.put(value.id(), slot);
        }
        return slot;
    }

    private static TypeKind typeOf(Value value) {
        return value.isVector() ? TypeKind.REFERENCE : Kind.of(value).lane;
    }
}
