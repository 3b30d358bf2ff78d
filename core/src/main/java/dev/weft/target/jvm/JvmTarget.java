package dev.weft.target.jvm;

import dev.weft.graph.Operator;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.TileShape;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import org.jspecify.annotations.Nullable;

/** Runs kernels as JVM bytecode, with the Vector API where that is present and fast. */
public final class JvmTarget implements Target {
    private final boolean vectorsAllowed;

    public JvmTarget() {
        this(true);
    }

    /** Without vectors, this behaves as it does in a JVM that lacks the Vector API. */
    public JvmTarget(boolean vectorsAllowed) {
        this.vectorsAllowed = vectorsAllowed;
    }

    @Override
    public String name() {
        return "jvm";
    }

    @Override
    public @Nullable String obstacle() {
        return null;
    }

    @Override
    public String description() {
        if (vectorBytes() > 0) {
            return "bytecode with " + 8 * vectorBytes() + "-bit vectors";
        }
        return vectorsAllowed ? "scalar bytecode, as " + VectorSupport.OBSTACLE : "scalar bytecode";
    }

    @Override
    public int vectorBytes() {
        return vectorsAllowed ? VectorSupport.BYTES : 0;
    }

    /** Full registers only: a second species of one type would spoil the type profiles that C2 inlines by. */
    @Override
    public boolean hasVector(DataType type, int lanes) {
        if (type == DataType.BOOL) {
            return hasVector(DataType.FLOAT32, lanes) || hasVector(DataType.FLOAT64, lanes);
        }
        if (type.bytes() < 4) {
            return hasVector(DataType.INT32, lanes) && VectorCalls.hasSpecies(lanes * type.bytes());
        }
        return lanes > 1 && lanes * type.bytes() == vectorBytes();
    }

    @Override
    public boolean hasVectorOperator(Operator operator, DataType from, DataType to) {
        return vectorBytes() > 0 && VectorWriter.has(operator, from, to);
    }

    @Override
    public boolean callsJava() {
        return true;
    }

    @Override
    public TileShape tile(DataType type, long columns) {
        int lanes = Math.max(vectorBytes() / type.bytes(), 1);
        // C2 inlines too little for more than twelve vector sums, or for six rows of words. It then boxes the vectors,
        // which
        // is a hundred times slower.
        int widest = lanes == 1 ? TileProducts.MAX_VECTORS : 2;
        int rows = widest == 2 && type.isFloat() ? TileProducts.MAX_ROWS : 4;
        return new TileShape(rows, Math.clamp(columns / lanes, 1, widest), lanes);
    }

    @Override
    public int transposeSize(DataType type) {
        return 0;
    }

    @Override
    public CompiledKernel compile(Kernel kernel) {
        return new JvmKernel(kernel, Outliner.split(kernel.body()), slowness());
    }

    /** Beside AVX-512 code, on products. Vectors get a margin for the time before the JIT has compiled them. */
    private int slowness() {
        return vectorBytes() > 0 ? 8 : VectorSupport.OPTIMISES ? 32 : 256;
    }

    @Override
    public String listing(Kernel kernel) {
        return JvmKernel.listing(kernel, Outliner.split(kernel.body()));
    }
}
