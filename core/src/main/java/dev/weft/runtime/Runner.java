package dev.weft.runtime;

import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Executable;
import java.util.List;
import java.util.Map;

/**
 * A compiled model: one graph, or a procedure that calls many. Inputs go by name, and outputs in the model's order.
 * Where a method only describes, empty inputs stand for what was compiled at load.
 */
public interface Runner {
    List<?> run(Map<String, ?> inputs, List<ExecutionObserver> observers);

    void runInto(Map<String, Tensor> inputs, List<Tensor> outputs);

    /** See {@link Listing#describe}. */
    String describe(String stage, Map<String, ?> inputs);

    /** Whether {@link #executable} needs no inputs. */
    boolean isGeneral();

    Executable executable(Map<String, ?> inputs);

    /** The multiplications and additions in the contractions of a run. */
    long floatOperations(Map<String, ?> inputs);

    /** Does what a run would do before its clock starts, where that can be told apart. */
    default void prepare(Map<String, ?> inputs) {}
}
