package dev.weft.runtime;

import dev.weft.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Takes over the launches that one thread makes on an engine. */
record Detour(Thread thread, Handler handler) {
    interface Handler {
        /** Must fill the outputs, as {@link Launch#runOn} does. */
        void launch(Launch launch, @Nullable Tensor[] tensors, Launch.Prepared prepared);
    }

    /** Makes the call with each of its launches going to the handler. */
    static void run(Engine engine, Runnable call, Handler handler) {
        engine.detour = new Detour(Thread.currentThread(), handler);
        try {
            call.run();
        } finally {
            engine.detour = null;
        }
    }

    boolean takes(Launch launch, @Nullable Tensor[] tensors, Launch.Prepared prepared) {
        boolean mine = thread.equals(Thread.currentThread());
        if (mine) {
            handler.launch(launch, tensors, prepared);
        }
        return mine;
    }
}
