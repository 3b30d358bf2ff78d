package dev.weft.bench;

import java.util.List;

/** A runtime with a model loaded. It lives as long as its JVM. */
interface Contender {
    /** The target or the version. */
    String detail();

    /** Makes the runtime's own input tensors, which later runs use. They are in the model's order. */
    void setInputs(List<RawTensor> inputs) throws Exception;

    /** The job that is timed: from the input tensors to outputs copied into Java arrays. */
    List<RawTensor> run() throws Exception;

    /** The float operations in the contractions of one run, or 0 if the runtime does not count them. */
    default long floatOperations() {
        return 0;
    }

    static void requireInputCount(int declared, List<RawTensor> inputs) {
        if (declared != inputs.size()) {
            throw new IllegalArgumentException("the model takes " + declared + " inputs, but got " + inputs.size());
        }
    }
}
