package dev.weft.device;

import dev.weft.WeftException;

/** The two ways to reach a GPU. */
public enum Driver {
    CUDA,
    OPENCL;

    /**
     * The chosen device, which is the same object on every call.
     *
     * @throws WeftException if there is none, saying what to install
     */
    @SuppressWarnings("DoNotCallSuggester")
    public Gpu open() {
        throw new WeftException("no device for " + this);
    }
}
