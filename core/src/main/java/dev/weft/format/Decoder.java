package dev.weft.format;

import dev.weft.WeftException;
import dev.weft.io.ByteSource;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Reads what an {@link Encoder} wrote, trusting none of it. Whoever reads a part adds its name to an error. */
public final class Decoder {
    private final byte[] description;
    private final DataArea data;
    private final List<String> strings = new ArrayList<>();
    private int position;
    private long nextBlock;
    private boolean retained;

    Decoder(byte[] description, DataArea data) {
        this.description = description;
        this.data = data;
    }

    public long number() {
        long bits = 0;
        for (int shift = 0; shift < Long.SIZE; shift += 7) {
            require(position < description.length, "the description ends early");
            byte next = description[position++];
            bits |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return (bits >>> 1) ^ -(bits & 1);
            }
        }
        throw new WeftException("a number has more than 64 bits");
    }

    /** A number from {@code lowest} to {@code highest}, both included. */
    public int integer(String what, int lowest, int highest) {
        long value = number();
        if (value < lowest || value > highest) {
            throw new WeftException(what + " is " + value + ", outside " + lowest + " to " + highest);
        }
        return (int) value;
    }

    public int integer(String what) {
        return integer(what, Integer.MIN_VALUE, Integer.MAX_VALUE);
    }

    /** The length of a list. Every item takes a byte or more. */
    public int count() {
        return integer("a count", 0, description.length - position - 1);
    }

    public boolean flag() {
        return integer("a flag", 0, 1) == 1;
    }

    public long[] numbers() {
        long[] values = new long[count()];
        for (int item = 0; item < values.length; item++) {
            values[item] = number();
        }
        return values;
    }

    public List<Long> numberList() {
        List<Long> values = new ArrayList<>();
        for (long value : numbers()) {
            values.add(value);
        }
        return List.copyOf(values);
    }

    public String string() {
        int length = integer("a string's length", -strings.size(), description.length);
        if (length < 0) {
            return strings.get(-1 - length);
        }
        require(length <= description.length - position, "a string runs past the end");
        strings.add(new String(description, position, length, StandardCharsets.UTF_8));
        position += length;
        return strings.getLast();
    }

    /** One of the constants, by its name. */
    public <E extends Enum<E>> E name(String what, E[] constants) {
        String name = string();
        for (E constant : constants) {
            if (constant.name().equals(name)) {
                return constant;
            }
        }
        throw new WeftException("this release knows no " + what + " \"" + name + "\"");
    }

    public DataType dataType() {
        return name("element type", DataType.values());
    }

    /** Blocks follow each other without overlap, so a small file cannot stand for a large allocation. */
    public Block block() {
        long offset = number();
        long size = number();
        if (offset != nextBlock || size < 0 || size > data.byteSize() - offset) {
            throw new WeftException("a block of " + size + " bytes at " + offset + " should start at " + nextBlock
                    + " and end by " + data.byteSize());
        }
        nextBlock = Container.aligned(offset + size);
        return new Stored(data, offset, size);
    }

    /** What {@link Encoder#bytes} wrote. It keeps the data area open, and closing it closes that. */
    public ByteSource bytes(String name) {
        long length = number();
        long start = nextBlock;
        require(length >= 0, "a file has a negative length");
        for (long left = length; left > 0; left -= Encoder.PIECE_BYTES) {
            require(block().byteSize() == Math.min(left, Encoder.PIECE_BYTES), "a piece of a file has the wrong size");
        }
        return new Embedded(name, retainData(), start, length);
    }

    /** Keeps blocks readable after the load, until the result is closed or has become garbage. */
    public DataArea retainData() {
        retained = true;
        return data;
    }

    /** Ends a load that succeeded. */
    public void finish() {
        require(position == description.length && nextBlock == data.byteSize(), "some bytes belong to no part");
        if (!retained) {
            data.close();
        }
    }

    /** Ends a load that failed. */
    public void abandon() {
        data.close();
    }

    public static void require(boolean condition, String problem) {
        if (!condition) {
            throw new WeftException(problem);
        }
    }

    /** The same fault, with the name of the part in which it lies. */
    public static WeftException within(String part, RuntimeException fault) {
        return new WeftException(part + ": " + fault.getMessage(), fault);
    }

    private record Stored(DataArea data, long offset, long byteSize) implements Block {
        @Override
        public void copyTo(MemorySegment destination) {
            data.read(offset, destination);
        }
    }

    private record Embedded(String name, DataArea data, long start, long length) implements ByteSource {
        @Override
        public void read(long offset, MemorySegment destination) {
            data.read(start + offset, destination);
        }

        @Override
        public void close() {
            data.close();
        }
    }
}
