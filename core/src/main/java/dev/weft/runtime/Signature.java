package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Checks a call's inputs against what a model declares. */
public record Signature(List<Port> ports) {
    /** The inputs in the order of the ports, each with its declared type, rank and fixed extents. */
    public List<Tensor> arrange(Map<String, ?> inputs) {
        checkNames(inputs);
        List<Tensor> tensors = new ArrayList<>(ports.size());
        for (Port port : ports) {
            if (!(inputs.get(port.name()) instanceof Tensor tensor)) {
                throw new WeftException("input " + port.name() + " must be a tensor");
            }
            check(port, tensor);
            tensors.add(tensor);
        }
        return tensors;
    }

    /** Refuses inputs that are not exactly one for each port. */
    public void checkNames(Map<String, ?> inputs) {
        boolean right = inputs.size() == ports.size();
        for (int position = 0; right && position < ports.size(); position++) {
            right = inputs.get(ports.get(position).name()) != null;
        }
        if (!right) {
            throw wrongNames(inputs);
        }
    }

    private WeftException wrongNames(Map<String, ?> inputs) {
        List<String> names = new ArrayList<>();
        List<String> missing = new ArrayList<>();
        for (Port port : ports) {
            names.add(port.name());
            if (inputs.get(port.name()) == null) {
                missing.add(port.name());
            }
        }
        List<String> unknown = new ArrayList<>(inputs.keySet());
        unknown.removeAll(names);
        String problem = unknown.isEmpty()
                ? "missing input " + String.join(", ", missing)
                : "unknown input " + String.join(", ", unknown);
        return new WeftException(
                problem + "; the model takes " + (names.isEmpty() ? "none" : String.join(", ", names)));
    }

    /** Refuses a tensor that lacks the port's type, rank or fixed extents. */
    public static void check(Port port, Tensor tensor) {
        List<Formula> shape = port.shape();
        if (port.type() != null && port.type() != tensor.type()) {
            throw new WeftException("input " + port.name() + " must be " + port.type() + ", but is " + tensor);
        }
        if (shape != null && shape.size() != tensor.rank()) {
            throw new WeftException(
                    "input " + port.name() + " must have rank " + shape.size() + ", " + shape + ", but is " + tensor);
        }
        for (int axis = 0; shape != null && axis < shape.size(); axis++) {
            if (shape.get(axis).isConstant() && !shape.get(axis).is(tensor.size(axis))) {
                throw new WeftException("input " + port.name() + ": axis " + axis + " must have size " + shape.get(axis)
                        + ", but the tensor is " + tensor);
            }
        }
    }

    /**
     * What the inputs make of the declared size names, to go before an error about sizes. Files often give one name to
     * sizes that may differ, so two values for one are no error by themselves, but they are its likely cause.
     */
    public String describeSizes(List<Tensor> tensors) {
        Map<Formula, Long> sizes = new HashMap<>();
        Map<Formula, String> binders = new HashMap<>();
        StringJoiner bindings = new StringJoiner(" and ", "with ", ": ").setEmptyValue("");
        for (int position = 0; position < ports.size(); position++) {
            Port port = ports.get(position);
            List<Formula> shape = port.shape();
            for (int axis = 0; shape != null && axis < shape.size(); axis++) {
                long size = tensors.get(position).size(axis);
                Long earlier = sizes.putIfAbsent(shape.get(axis), size);
                String binder = binders.putIfAbsent(shape.get(axis), port.name());
                if (earlier != null && earlier != size) {
                    return "input " + port.name() + ": axis " + axis + " has size " + size + ", but " + shape.get(axis)
                            + " is " + earlier + " in " + binder + "; ";
                }
                if (earlier == null && !shape.get(axis).isConstant()) {
                    bindings.add(shape.get(axis) + " = " + size);
                }
            }
        }
        return bindings.toString();
    }
}
