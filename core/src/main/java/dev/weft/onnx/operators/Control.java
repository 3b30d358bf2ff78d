package dev.weft.onnx.operators;

import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import java.util.List;

/** The operators that run subgraphs. They become bytecode, in {@code dev.weft.flow}, rather than part of a graph. */
public enum Control implements OnnxOperator {
    If("1: cond then_branch=graph! else_branch=graph! ->*"),
    Loop("1: M? cond? initial?* body=graph! ->*"),
    Scan("8: sequence_lens? inputs* body=graph! num_scan_inputs=int! directions=ints ->*"
            + " 9: inputs* body=graph! num_scan_inputs=int! scan_input_axes=ints scan_input_directions=ints"
            + " scan_output_axes=ints scan_output_directions=ints ->*"),
    SequenceMap("17: inputs* body=graph! ->*");

    private final String signatures;

    Control(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) {
        throw call.fail("it is control flow, so it cannot be part of a graph");
    }
}
