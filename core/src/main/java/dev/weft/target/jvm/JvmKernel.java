package dev.weft.target.jvm;

import dev.weft.kernel.Kernel;
import dev.weft.target.CompiledKernel;
import java.lang.classfile.ClassFile;
import java.lang.classfile.MethodModel;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.AccessFlag;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A kernel as a hidden class, which nothing else refers to. */
final class JvmKernel implements CompiledKernel {
    /** What the generated class implements. */
    interface Body {
        /** Returns the status. */
        int run(Frame frame);
    }

    private final Kernel kernel;
    private final int slowness;
    private final int bufferCount;
    private final int sizeCount;
    private final Map<Kind, Integer> lengths;
    private @Nullable Body body;

    /** The same code with checks for an interrupt in its loops. Few kernels ever need it. Guarded by this. */
    private @Nullable Body stoppableBody;

    JvmKernel(Kernel kernel, List<List<Step>> methods, int slowness) {
        this.kernel = kernel;
        this.slowness = slowness;
        Layout layout = new Layout(kernel.valueCount(), methods);
        bufferCount = kernel.bufferCount();
        sizeCount = kernel.sizeCount();
        lengths = layout.lengths();
        body = define(layout, methods, false);
    }

    private Body define(Layout layout, List<List<Step>> methods, boolean stoppable) {
        try {
            return (Body) MethodHandles.lookup()
                    .defineHiddenClass(classFile(kernel.name(), layout, methods, stoppable), true)
                    .lookupClass()
                    .getDeclaredConstructor()
                    .newInstance();
        } catch (ReflectiveOperationException | LinkageError e) {
            throw new IllegalStateException("cannot load the bytecode of kernel " + kernel.name(), e);
        }
    }

    static byte[] classFile(String kernelName, Layout layout, List<List<Step>> methods, boolean stoppable) {
        ClassDesc self = ClassDesc.of(JvmKernel.class.getPackageName(), className(kernelName));
        return ClassFile.of().build(self, type -> {
            type.withFlags(ClassFile.ACC_FINAL).withInterfaceSymbols(ClassDesc.of(Body.class.getName()));
            type.withMethodBody(
                    ConstantDescs.INIT_NAME,
                    ConstantDescs.MTD_void,
                    0,
                    code -> code.aload(0)
                            .invokespecial(ConstantDescs.CD_Object, ConstantDescs.INIT_NAME, ConstantDescs.MTD_void)
                            .return_());
            type.withMethodBody(
                    "run",
                    MethodWriter.TYPE,
                    ClassFile.ACC_PUBLIC,
                    code -> code.aload(1)
                            .invokestatic(self, MethodWriter.name(methods.size() - 1), MethodWriter.TYPE)
                            .ireturn());
            for (int position = 0; position < methods.size(); position++) {
                List<Step> steps = methods.get(position);
                Layout.Usage usage = layout.usage(position);
                type.withMethodBody(
                        MethodWriter.name(position),
                        MethodWriter.TYPE,
                        ClassFile.ACC_STATIC,
                        code -> new MethodWriter(code, self, layout, usage, stoppable).write(steps));
            }
        });
    }

    /** The methods that do the work, as the Class-File API prints them, but for their stack maps. */
    static String listing(Kernel kernel, List<List<Step>> methods) {
        byte[] bytes = classFile(kernel.name(), new Layout(kernel.valueCount(), methods), methods, false);
        StringBuilder text = new StringBuilder();
        for (MethodModel method : ClassFile.of().parse(bytes).methods()) {
            if (method.flags().has(AccessFlag.STATIC)) {
                method.toDebugString()
                        .strip()
                        .lines()
                        .filter(line -> !line.contains("stack map") && !line.contains("{locals: "))
                        .forEach(line -> text.append(line).append('\n'));
            }
        }
        return text.toString();
    }

    /** Keeps enough of the kernel's name to find it in a profile. */
    private static String className(String kernelName) {
        StringBuilder name = new StringBuilder("Kernel_");
        for (int position = 0; position < Math.min(kernelName.length(), 80); position++) {
            name.append(Character.isLetterOrDigit(kernelName.charAt(position)) ? kernelName.charAt(position) : '_');
        }
        return name.toString();
    }

    @Override
    public int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch) {
        return run(frame(buffers, sizes, firstTile, endTile, scratch));
    }

    @Override
    public int runStoppably(
            MemorySegment[] buffers,
            long[] sizes,
            long firstTile,
            long endTile,
            MemorySegment scratch,
            MemorySegment signal) {
        return stoppableBody().run(frame(buffers, sizes, firstTile, endTile, scratch));
    }

    private synchronized Body stoppableBody() {
        if (stoppableBody == null) {
            List<List<Step>> methods = Outliner.split(kernel.body());
            stoppableBody = define(new Layout(kernel.valueCount(), methods), methods, true);
        }
        return stoppableBody;
    }

    @Override
    public int slowness() {
        return slowness;
    }

    private Frame frame(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch) {
        Frame frame = new Frame(bufferCount, Kernel.FIRST_SIZE + sizeCount, lengths);
        frame.memories[0] = scratch;
        System.arraycopy(buffers, 0, frame.memories, 1, bufferCount);
        frame.arguments[Kernel.FIRST_TILE] = firstTile;
        frame.arguments[Kernel.END_TILE] = endTile;
        System.arraycopy(sizes, 0, frame.arguments, Kernel.FIRST_SIZE, sizeCount);
        return frame;
    }

    int run(Frame frame) {
        if (body == null) {
            throw new IllegalStateException("the kernel is closed");
        }
        return body.run(frame);
    }

    @Override
    public synchronized void close() {
        body = null;
        stoppableBody = null;
    }
}
