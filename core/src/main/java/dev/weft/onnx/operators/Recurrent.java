package dev.weft.onnx.operators;

import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import java.util.List;

/** The recurrent layers. Each becomes a loop around the dense parts that {@link Recurrence} gives, or for gradients is unrolled. */
public enum Recurrent implements OnnxOperator {
    RNN(1, List.of("Tanh"), "->2", ""),
    GRU(3, List.of("Sigmoid", "Tanh"), "->2", " linear_before_reset=int"),
    LSTM(4, List.of("Sigmoid", "Tanh", "Tanh"), "initial_c? P? input_forget=int ->3", "");

    final int gates;

    @SuppressWarnings("ImmutableEnumChecker") // From List.of.
    final List<String> usualActivations;

    private final String signatures;

    Recurrent(int gates, List<String> usualActivations, String own, String sinceOpset3) {
        this.gates = gates;
        this.usualActivations = usualActivations;
        String first = " X W R B? sequence_lens? initial_h? activations=strings activation_alpha=floats"
                + " activation_beta=floats clip=float direction=string hidden_size=int " + own;
        String later = first + sinceOpset3;
        this.signatures = "1:" + first + " output_sequence=int 3:" + later + " output_sequence=int 7:" + later + " 14:"
                + later + " layout=int";
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        return new UnrolledRecurrence(this, call).outputs();
    }
}
