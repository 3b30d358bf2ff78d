package dev.weft.graph;

import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;

/** The bytes of a constant. Weights stay in their file until a target asks for them, to keep only its own layout. */
@FunctionalInterface
public interface ConstantData {
    /** Fills the destination, which has exactly the constant's size. Any thread may call this, any number of times. */
    void copyTo(MemorySegment destination);

    /** The tensor must not change afterwards. */
    static ConstantData of(Tensor tensor) {
        return destination -> destination.copyFrom(tensor.data());
    }
}
