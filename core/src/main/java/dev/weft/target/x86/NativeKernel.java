package dev.weft.target.x86;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.WeftException;
import dev.weft.kernel.Kernel;
import dev.weft.target.CompiledKernel;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A kernel's code in executable pages. Its one argument is the address of the scratch memory, which starts with these
 * words: a failed check's detail, the scalar arguments, and the buffers' addresses.
 */
final class NativeKernel implements CompiledKernel {
    private final String name;
    private final int bufferCount;
    private final int sizeCount;
    private final Generator generator;
    private final MemorySegment pages;
    private volatile boolean closed;

    /** The same code with a look at the signal in every loop. Few kernels ever need it. Guarded by this. */
    private @Nullable MemorySegment stoppablePages;

    interface Generator {
        byte[] code(boolean stoppable);
    }

    NativeKernel(Kernel kernel, Generator generator) {
        this.name = kernel.name();
        this.bufferCount = kernel.bufferCount();
        this.sizeCount = kernel.sizeCount();
        this.generator = generator;
        this.pages = map(generator.code(false));
    }

    private MemorySegment map(byte[] code) {
        MemorySegment mapped = Host.map(code);
        if (mapped == null) {
            throw new WeftException(
                    "kernel " + name + ": the system refused " + code.length + " bytes of executable memory");
        }
        return mapped;
    }

    static int argumentOffset(int position) {
        return 8 * (1 + position);
    }

    static int bufferOffset(int sizeCount, int position) {
        return argumentOffset(Kernel.FIRST_SIZE + sizeCount + position);
    }

    @Override
    public int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch) {
        pass(buffers, sizes, firstTile, endTile, scratch);
        return Host.call(pages, address(scratch), 0);
    }

    @Override
    public int runStoppably(
            MemorySegment[] buffers,
            long[] sizes,
            long firstTile,
            long endTile,
            MemorySegment scratch,
            MemorySegment signal) {
        pass(buffers, sizes, firstTile, endTile, scratch);
        return Host.call(stoppablePages(), address(scratch), address(signal));
    }

    @Override
    public boolean needsSignal() {
        return true;
    }

    private synchronized MemorySegment stoppablePages() {
        if (stoppablePages == null) {
            stoppablePages = map(generator.code(true));
        }
        return stoppablePages;
    }

    private void pass(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch) {
        if (closed) {
            throw new IllegalStateException("kernel " + name + " is closed");
        }
        scratch.set(JAVA_LONG, argumentOffset(Kernel.FIRST_TILE), firstTile);
        scratch.set(JAVA_LONG, argumentOffset(Kernel.END_TILE), endTile);
        for (int i = 0; i < sizeCount; i++) {
            scratch.set(JAVA_LONG, argumentOffset(Kernel.FIRST_SIZE + i), sizes[i]);
        }
        for (int i = 0; i < bufferCount; i++) {
            scratch.set(JAVA_LONG, bufferOffset(sizeCount, i), address(buffers[i]));
        }
    }

    private long address(MemorySegment memory) {
        if (!memory.isNative() && memory.byteSize() > 0) {
            throw new IllegalStateException("kernel " + name + " was given memory on the Java heap");
        }
        return memory.address();
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Host.unmap(pages);
            if (stoppablePages != null) {
                Host.unmap(stoppablePages);
            }
        }
    }
}
