package dev.weft.target.gpu;

import dev.weft.kernel.Address;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.KernelPrinter;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Writes a kernel as C, a line for each statement. Values keep the names that {@link KernelPrinter} gives them. */
public final class Renderer {
    private final GridKernel grid;
    private final Dialect dialect;
    private final Operators operators;
    private final StringBuilder body = new StringBuilder();
    private final Set<String> helpers = new LinkedHashSet<>();
    private final Set<String> declarations = new LinkedHashSet<>();
    private final Map<Value, Long> constants = new HashMap<>();
    private final BitSet defined = new BitSet();

    /** Values that come only from constants, sizes and loops over those, and so are the same in all threads. */
    private final BitSet uniform = new BitSet();

    private int depth = 1;

    /** Whether a check can have run before the statement being written. */
    private boolean mayHaveFailed;

    private boolean usesFloat64;
    private boolean hasVariables;

    private Renderer(GridKernel grid, Dialect dialect) {
        this.grid = grid;
        this.dialect = dialect;
        this.operators = new Operators(dialect);
        block(grid.kernel().body());
    }

    /**
     * A whole translation unit, to be called as {@link Convention} says.
     *
     * @throws dev.weft.WeftException if the dialect lacks a library function
     */
    public static String render(GridKernel kernel, Dialect dialect) {
        return new Renderer(kernel, dialect).source();
    }

    /** Some OpenCL devices cannot build such a kernel. */
    public static boolean usesFloat64(GridKernel kernel) {
        return new Renderer(kernel, Dialect.CUDA).usesFloat64;
    }

    private String source() {
        StringBuilder text = new StringBuilder(dialect.prelude());
        helpers.forEach(text::append);
        text.append(dialect.kernel(grid.threads(), hasVariables)).append(' ').append(Convention.ENTRY);
        text.append('(').append(String.join(", ", parameters())).append(") {\n");
        declarations.forEach(line -> text.append("  ").append(line).append('\n'));
        return text.append(body).append("}\n").toString();
    }

    private List<String> parameters() {
        Kernel kernel = grid.kernel();
        List<String> memories = new ArrayList<>();
        for (int buffer = 0; buffer < kernel.bufferCount(); buffer++) {
            memories.add(memory(buffer));
        }
        memories.add(memory(Pointer.SCRATCH));
        List<String> parameters = new ArrayList<>();
        memories.forEach(memory -> parameters.add("GLOBAL u8* " + memory));
        parameters.add("GLOBAL i64* fault");
        memories.forEach(memory -> parameters.add("i64 " + memory + "_offset"));
        for (int size = 0; size < kernel.sizeCount(); size++) {
            parameters.add("i64 size" + size);
        }
        parameters.add("i64 launch");
        return parameters;
    }

    private static String memory(int buffer) {
        return buffer == Pointer.SCRATCH ? "scratch" : buffer == Pointer.SHARED ? "common" : "buffer" + buffer;
    }

    private void block(List<Statement> statements) {
        statements.forEach(this::statement);
    }

    private void noteUniform(Statement statement) {
        switch (statement) {
            case Statement.Constant s -> uniform.set(s.result().id());
            case Statement.Argument s -> uniform.set(s.result().id());
            case Statement.Compute s ->
                uniform.set(s.result().id(), s.arguments().stream().allMatch(this::isUniform));
            case Statement.Locate s -> uniform.set(s.result().value().id(), isUniform(s.offset()));
            case Statement.Loop s -> uniform.set(s.counter().id(), isUniform(s.begin()) && isUniform(s.end()));
            default -> {}
        }
    }

    private boolean isUniform(@Nullable Value value) {
        return value == null || uniform.get(value.id());
    }

    private void statement(Statement statement) {
        noteUniform(statement);
        switch (statement) {
            case Statement.Constant s -> constants.put(s.result(), s.bits());
            case Statement.Argument s -> {
                if (s.position() < Kernel.FIRST_SIZE) {
                    throw new IllegalStateException("a kernel on a grid has no range of tiles");
                }
                set(s.result(), "size" + (s.position() - Kernel.FIRST_SIZE));
            }
            case Statement.Compute(Value result, var operator, List<Value> arguments) -> {
                Value last = arguments.getLast();
                set(
                        result,
                        operators.apply(operator, last.type(), result.type(), names(arguments), constants.get(last)));
            }
            case Statement.Call s ->
                set(s.result(), call(dialect.library(s.function(), s.result().type()), names(s.arguments())));
            case Statement.Assign s -> {
                hasVariables = true;
                set(s.variable(), name(s.source()));
            }
            // It stays an offset, since C allows no pointer outside its buffer.
            case Statement.Locate s -> set(s.result().value(), name(s.offset()));
            case Statement.Load s -> load(s);
            case Statement.Store s -> {
                String guard = guard(s.mask());
                line((guard.isEmpty() ? "" : "if (" + guard + ") ") + element(s.address()) + " = " + name(s.source())
                        + ";");
            }
            case Statement.Prefetch _ -> {}
            case Statement.Loop s -> {
                mayHaveFailed |= has(Statement.Check.class, s.body());
                if (dialect == Dialect.CUDA && has(Statement.Barrier.class, s.body())) {
                    // Its body is a whole step of a tile. Unrolled, a few such steps overflow the registers.
                    line("#pragma unroll 1");
                }
                String counter = name(s.counter());
                nested(
                        "for (" + Operators.type(s.counter().type()) + " " + counter + " = " + name(s.begin()) + "; "
                                + counter + " < " + name(s.end()) + "; " + counter + " += " + s.step() + ")",
                        s.body());
            }
            case Statement.If s -> nested("if (" + name(s.condition()) + ")", s.body());
            case Statement.Check s -> check(s);
            case Statement.Place s -> set(s.result(), dialect.place(s.coordinate()));
            case Statement.Barrier _ -> line(dialect.barrier());
            case Statement.DotBytes s -> {
                helpers.add(TensorCores.dotBytes());
                set(s.result(), call("dot_bytes", names(List.of(s.unsigned(), s.signed(), s.sum()))));
            }
            case Statement.WarpProduct s -> product(s);
            case Statement.Broadcast _,
                    Statement.Ramp _,
                    Statement.FirstLanes _,
                    Statement.Fold _,
                    Statement.LoadStrided _,
                    Statement.TileProduct _,
                    Statement.TileTranspose _ -> throw new IllegalStateException("only a CPU has " + statement);
        }
    }

    private static boolean has(Class<? extends Statement> kind, List<Statement> block) {
        return block.stream()
                .anyMatch(statement -> kind.isInstance(statement)
                        || (statement instanceof Statement.Loop loop && has(kind, loop.body()))
                        || (statement instanceof Statement.If branch && has(kind, branch.body())));
    }

    private void nested(String head, List<Statement> statements) {
        line(head + " {");
        depth++;
        block(statements);
        depth--;
        line("}");
    }

    private void load(Statement.Load load) {
        DataType type = load.result().type();
        String value = element(load.address()) + (type == DataType.BOOL ? " != 0" : "");
        Address address = load.address();
        // What all threads read together may decide whether they reach a barrier, so one that has failed reads it too.
        boolean together = mayHaveFailed
                && load.mask() == null
                && address.base().buffer() == Pointer.SHARED
                && isUniform(address.base().value())
                && isUniform(address.index());
        String guard = together
                ? "(u64)(" + position(address) + ") < "
                        + grid.sharedBytes() / address.base().element().bytes()
                : guard(load.mask());
        set(load.result(), guard.isEmpty() ? value : guard + " ? " + value + " : " + operators.literal(type, 0));
    }

    /** The condition for touching memory, or nothing. */
    private String guard(@Nullable Value mask) {
        if (mask == null) {
            return mayHaveFailed ? "sound" : "";
        }
        return name(mask) + (mayHaveFailed ? " & sound" : "");
    }

    private String element(Address address) {
        Pointer base = address.base();
        String memory = memory(base.buffer());
        boolean shared = base.buffer() == Pointer.SHARED;
        declarations.add(
                shared
                        ? dialect.declareShared(memory, Math.max(grid.sharedBytes(), 1))
                        : memory + " += " + memory + "_offset;");
        String type = base.element() == DataType.BOOL ? "u8" : Operators.type(base.element());
        return "((" + (shared ? "SHARED " : "GLOBAL ") + type + "*)" + memory + ")[" + position(address) + "]";
    }

    private String position(Address address) {
        Value index = address.index();
        return name(address.base().value())
                + (index == null ? "" : " + " + name(index))
                + (address.displacement() == 0 ? "" : " + " + address.displacement());
    }

    private void check(Statement.Check check) {
        mayHaveFailed = true;
        declarations.add("bool sound = true;");
        // Devices are little-endian, so the status's low half is the first word. Not all have atomics of 64 bits.
        helpers.add("DEVICE void fail(GLOBAL i64* fault, i32 status, i64 detail, i64 launch) {\n  if ("
                + dialect.compareAndSwap() + "((GLOBAL i32*)(fault + " + Convention.FAULT_STATUS
                + "), 0, status) == 0) { fault[" + Convention.FAULT_DETAIL + "] = detail; fault["
                + Convention.FAULT_LAUNCH + "] = launch; }\n}\n");
        line("if (sound & !" + name(check.condition()) + ") { sound = false; fail(fault, " + check.status() + ", "
                + name(check.detail()) + ", launch); }");
    }

    private void product(Statement.WarpProduct product) {
        if (grid.threads() % Statement.WarpProduct.WARP != 0) {
            throw new IllegalStateException("tensor cores need whole warps, not " + grid.threads() + " threads");
        }
        boolean rounds = product.operand() == DataType.FLOAT32;
        if (rounds) {
            helpers.add(TensorCores.toTf32(dialect));
        } else if (product.operand() == DataType.UINT8 && dialect == Dialect.OPENCL) {
            helpers.add(TensorCores.dotBytes());
        }
        helpers.add(TensorCores.product(dialect, product.operand()));
        List<String> arguments = new ArrayList<>();
        product.sums().forEach(sum -> arguments.add("&" + name(sum)));
        for (List<Value> side : List.of(product.left(), product.right())) {
            side.forEach(value -> arguments.add(rounds ? "to_tf32(" + name(value) + ")" : name(value)));
        }
        if (dialect == Dialect.OPENCL) {
            declarations.add(
                    dialect.declareShared("exchange", (long) grid.threads() * TensorCores.EXCHANGE_BYTES_PER_THREAD));
            arguments.add("exchange");
        }
        line(call(TensorCores.productName(product.operand()), arguments) + ";");
    }

    private static String call(String function, List<String> arguments) {
        return function + "(" + String.join(", ", arguments) + ")";
    }

    private void set(Value value, String expression) {
        line((defined.get(value.id()) ? "" : Operators.type(value.type()) + " ") + name(value) + " = " + expression
                + ";");
        defined.set(value.id());
    }

    private List<String> names(List<Value> values) {
        return values.stream().map(this::name).toList();
    }

    private String name(Value value) {
        if (value.isVector()) {
            throw new IllegalStateException("a kernel on a grid has no vectors, but " + value + " is one");
        }
        usesFloat64 |= value.type() == DataType.FLOAT64;
        Long bits = constants.get(value);
        return bits == null ? value.toString() : operators.literal(value.type(), bits);
    }

    private void line(String text) {
        body.repeat("  ", depth).append(text).append('\n');
    }
}
