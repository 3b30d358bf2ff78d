package dev.weft.bench;

import java.util.List;

/** A runtime with a model loaded. It lives as long as its JVM. */
interface Contender {
    /** The target or the version. */
    String detail();

    /** Makes the runtime's own input tensors of these, which are in the model's order. */
    Job prepare(List<RawTensor> inputs) throws Exception;

    /** A model with its inputs. Any number of threads may run it at once. */
    interface Job {
        /** What is timed: from the input tensors to outputs copied into Java arrays. */
        List<RawTensor> run() throws Exception;

        /** The float operations in the contractions of one run, or 0 if the runtime does not count them. */
        default long floatOperations() {
            return 0;
        }

        /** Frees the inputs. */
        default void release() {}
    }

    static void requireInputCount(int declared, List<RawTensor> inputs) {
        if (declared != inputs.size()) {
            throw new IllegalArgumentException("the model takes " + declared + " inputs, but got " + inputs.size());
        }
    }
}
