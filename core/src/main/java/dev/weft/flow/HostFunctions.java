package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.host.HostCall;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.host.Threads;
import dev.weft.onnx.operators.HostOperator;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.internal.Caller;
import dev.weft.vm.internal.NestedFunction;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The nodes that run as plain Java, as functions for bytecode. Each is prepared once. */
final class HostFunctions {
    private final ModelFile file;
    private final Threads threads;
    private final Map<String, NestedFunction> prepared = new HashMap<>();

    HostFunctions(ModelFile file, Threads threads) {
        this.file = file;
        this.threads = threads;
    }

    NestedFunction of(String key, Resolved resolved) {
        return prepared.computeIfAbsent(key, _ -> prepare(resolved));
    }

    private NestedFunction prepare(Resolved resolved) {
        HostOperator.Body body;
        try {
            body = ((HostOperator) resolved.operator()).prepare(new HostNode(resolved.node(), resolved.opset(), file));
        } catch (WeftException fault) {
            throw new WeftException(resolved.node().origin().describe(String.valueOf(fault.getMessage())), fault);
        }
        int count = resolved.node().outputs().size();
        return (arguments, caller) -> ProcedureGenerator.pack(caller.makingTensors(() -> run(body, arguments, caller))
                .subList(0, count)
                .toArray());
    }

    private List<? extends @Nullable Object> run(HostOperator.Body body, @Nullable Object[] arguments, Caller caller) {
        for (int position = 0; position < arguments.length; position++) {
            // The operator may keep it in a sequence, where the VM would not find it.
            if (arguments[position] instanceof Tensor tensor
                    && TensorAccess.storageOf(tensor).isPooled()) {
                arguments[position] = caller.copy(tensor);
            }
        }
        return body.run(new HostCall(arguments, threads));
    }
}
