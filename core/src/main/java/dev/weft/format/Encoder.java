package dev.weft.format;

import dev.weft.WeftException;
import dev.weft.io.ByteSource;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Collects a file's description, and the blocks that it refers to. {@link Container#write} puts them together. */
public final class Encoder {
    /** A block is held in memory while it is written. This is a multiple of their alignment, so pieces adjoin. */
    static final long PIECE_BYTES = 1 << 22;

    final ByteArrayOutputStream description = new ByteArrayOutputStream();
    final List<Block> blocks = new ArrayList<>();
    long dataBytes;

    private final Map<String, Integer> strings = new HashMap<>();

    /** Zigzag, then seven bits to a byte, lowest first. */
    public void number(long value) {
        long rest = (value << 1) ^ (value >> 63);
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
            description.write((int) rest | 0x80);
        }
        description.write((int) rest);
    }

    public void flag(boolean value) {
        number(value ? 1 : 0);
    }

    public void numbers(long[] values) {
        number(values.length);
        for (long value : values) {
            number(value);
        }
    }

    public void numbers(List<? extends Number> values) {
        number(values.size());
        for (Number value : values) {
            number(value.longValue());
        }
    }

    /** Spelled out the first time, and numbered from then on. */
    public void string(String value) {
        Integer earlier = strings.putIfAbsent(value, strings.size());
        if (earlier != null) {
            number(-1L - earlier);
            return;
        }
        byte[] bytes = value.getBytes(StandardCharsets.UTF_8);
        number(bytes.length);
        description.writeBytes(bytes);
    }

    /** By name, so that later releases can add and reorder constants. They must not rename one. */
    public void name(Enum<?> constant) {
        string(constant.name());
    }

    public void block(Block block) {
        number(dataBytes);
        number(block.byteSize());
        blocks.add(block);
        dataBytes = Container.aligned(dataBytes + block.byteSize());
    }

    /** A whole file, of any size. */
    public void bytes(ByteSource source) {
        number(source.length());
        for (long offset = 0; offset < source.length(); offset += PIECE_BYTES) {
            block(new Piece(source, offset, Math.min(PIECE_BYTES, source.length() - offset)));
        }
    }

    private record Piece(ByteSource source, long offset, long byteSize) implements Block {
        @Override
        public void copyTo(MemorySegment destination) {
            try {
                source.read(offset, destination);
            } catch (IOException failure) {
                throw new WeftException(source.name() + ": cannot be read: " + failure.getMessage(), failure);
            }
        }
    }
}
