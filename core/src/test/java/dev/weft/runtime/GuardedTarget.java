package dev.weft.runtime;

import dev.weft.graph.Operator;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.TileShape;
import dev.weft.target.CompiledKernel;
import dev.weft.target.GuardedMemory;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Runs every kernel twice on copies of its buffers and scratch memory: first with each copy just after a page that faults,
 * then with each just before one. Weights, intermediates and packed panels are covered as well as the user's tensors. For
 * one thread only, since whole buffers are copied back.
 */
public record GuardedTarget(Target target) implements Target {
    @Override
    public String listing(Kernel kernel) {
        return target.listing(kernel);
    }

    @Override
    public CompiledKernel compile(Kernel kernel) {
        CompiledKernel code = target.compile(kernel);
        return new CompiledKernel() {
            // One thread at a time, since whole buffers are copied back.
            @Override
            public synchronized int run(
                    MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch) {
                int status = 0;
                for (boolean last : new boolean[] {false, true}) {
                    try (GuardedMemory memory = new GuardedMemory()) {
                        MemorySegment[] copies = new MemorySegment[buffers.length];
                        for (int buffer = 0; buffer < buffers.length; buffer++) {
                            copies[buffer] =
                                    allocate(memory, buffers[buffer], last).copyFrom(buffers[buffer]);
                        }
                        // All ones is a NaN, so a read of scratch memory that was never written shows in the result.
                        MemorySegment own = allocate(memory, scratch, last).fill((byte) -1);
                        status = code.run(copies, sizes, firstTile, endTile, own);
                        scratch.copyFrom(own);
                        for (int buffer = 0; last && buffer < buffers.length; buffer++) {
                            if (buffers[buffer].mismatch(copies[buffer]) >= 0) {
                                buffers[buffer].copyFrom(copies[buffer]);
                            }
                        }
                    }
                }
                return status;
            }

            @Override
            public void close() {
                code.close();
            }
        };
    }

    /** As on a small machine, so that an edited size is refused and not copied twice over. */
    @Override
    public MemorySegment allocate(Arena arena, long bytes) {
        if (bytes > 1 << 26) {
            throw new OutOfMemoryError("beyond what a guarded test may use");
        }
        return arena.allocate(bytes, 64);
    }

    private static MemorySegment allocate(GuardedMemory memory, MemorySegment like, boolean beforeGuard) {
        return beforeGuard ? memory.beforeGuard(like.byteSize()) : memory.afterGuard(like.byteSize());
    }

    @Override
    public String name() {
        return target.name();
    }

    @Override
    public String obstacle() {
        return target.obstacle();
    }

    @Override
    public String description() {
        return target.description();
    }

    @Override
    public int vectorBytes() {
        return target.vectorBytes();
    }

    @Override
    public boolean hasVector(DataType type, int lanes) {
        return target.hasVector(type, lanes);
    }

    @Override
    public boolean hasVectorOperator(Operator operator, DataType from, DataType to) {
        return target.hasVectorOperator(operator, from, to);
    }

    @Override
    public boolean callsJava() {
        return target.callsJava();
    }

    @Override
    public TileShape tile(DataType type, long columns) {
        return target.tile(type, columns);
    }

    @Override
    public boolean wantsGrades() {
        return target.wantsGrades();
    }

    @Override
    public int transposeSize(DataType type) {
        return target.transposeSize(type);
    }
}
