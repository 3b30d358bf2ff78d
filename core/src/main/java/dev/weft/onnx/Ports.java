package dev.weft.onnx;

import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.file.ModelProto;
import dev.weft.onnx.file.ValueInfo;
import dev.weft.onnx.file.ValueType;
import dev.weft.proto.ElementTypes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A model's inputs and outputs, with a symbol for each size that is not a number. */
final class Ports {
    final List<Port> inputs;
    final List<Port> outputs;
    final List<Port> overridable;
    private final Set<String> symbols = new HashSet<>();

    Ports(ModelProto model) {
        List<ValueInfo> all = new ArrayList<>(model.graph().inputs());
        all.addAll(model.graph().outputs());
        all.addAll(model.graph().defaults());
        for (ValueInfo port : all) {
            List<ValueType.Dimension> shape = tensor(port).shape();
            for (ValueType.Dimension dimension : shape == null ? List.<ValueType.Dimension>of() : shape) {
                symbols.add(dimension.name());
            }
        }
        inputs = convert(model.graph().inputs());
        outputs = convert(model.graph().outputs());
        overridable = convert(model.graph().defaults());
    }

    /** The tensor that it is or holds. What is not declared has neither an element type nor a shape. */
    private static ValueType.TensorOf tensor(ValueInfo port) {
        return port.type().innermost() instanceof ValueType.TensorOf tensor ? tensor : new ValueType.TensorOf(0, null);
    }

    private List<Port> convert(List<ValueInfo> declared) {
        List<Port> ports = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        for (ValueInfo port : declared) {
            // Results go by name, so an output that is listed twice is one output.
            if (seen.add(port.name())) {
                ValueType.TensorOf type = tensor(port);
                List<Formula> shape = type.shape() == null ? null : shape(port.name(), type.shape());
                String kind =
                        port.type().kind().isEmpty() ? Port.TENSOR : port.type().kind();
                ports.add(new Port(port.name(), ElementTypes.dataType(type.elementType()), shape, kind));
            }
        }
        return List.copyOf(ports);
    }

    private List<Formula> shape(String port, List<ValueType.Dimension> dimensions) {
        List<Formula> shape = new ArrayList<>();
        for (ValueType.Dimension dimension : dimensions) {
            if (dimension.size() >= 0) {
                shape.add(Formula.of(dimension.size()));
            } else if (dimension.name().isEmpty() || dimension.name().equals("?")) {
                shape.add(fresh(port, shape.size(), symbols));
            } else {
                shape.add(Formula.symbol(dimension.name()));
            }
        }
        return List.copyOf(shape);
    }

    private static Formula fresh(String port, int axis, Set<String> taken) {
        String name = port + "_" + axis;
        while (!taken.add(name)) {
            name += "_";
        }
        return Formula.symbol(name);
    }

    /** The inputs' shapes as declared and pinned. */
    List<List<Formula>> inputShapes(Pinning pinning) throws Underdetermined {
        Set<String> taken = new HashSet<>(symbols);
        // The declared shapes did not serve, perhaps because one name stands for two sizes, so each is used once.
        Set<Formula> named = new HashSet<>();
        List<List<Formula>> shapes = new ArrayList<>();
        for (Port input : inputs) {
            List<Formula> declared = input.shape();
            List<Long> pinned = pinning.shapes().get(shapes.size());
            if (pinned == null) {
                if (declared == null) {
                    throw new Underdetermined();
                }
                shapes.add(declared);
                continue;
            }
            List<Formula> shape = new ArrayList<>();
            for (long size : pinned) {
                if (size != Pinning.FREE) {
                    shape.add(Formula.of(size));
                } else if (declared != null
                        && declared.size() == pinned.size()
                        && (declared.get(shape.size()).isConstant() || named.add(declared.get(shape.size())))) {
                    shape.add(declared.get(shape.size()));
                } else {
                    shape.add(fresh(input.name(), shape.size(), taken));
                }
            }
            shapes.add(shape);
        }
        return shapes;
    }
}
