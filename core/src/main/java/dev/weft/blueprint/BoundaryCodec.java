package dev.weft.blueprint;

import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.graph.Assumption;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;

/** The saved form of a boundary. */
final class BoundaryCodec {
    /** Each is tried on every subscript that is hard to prove. A model has a handful. */
    private static final int MAXIMUM_ASSUMPTIONS = 4096;

    private BoundaryCodec() {}

    static void write(Encoder out, Boundary boundary) {
        out.string(boundary.name());
        out.number(boundary.inputs().size());
        for (int position = 0; position < boundary.inputs().size(); position++) {
            List<Long> values = boundary.pinnedValues().get(position);
            write(out, boundary.inputs().get(position));
            FormulaCodec.write(out, boundary.inputTypes().get(position).shape());
            out.flag(values != null);
            if (values != null) {
                out.numbers(values);
            }
        }
        out.number(boundary.outputs().size());
        for (Port output : boundary.outputs()) {
            write(out, output);
        }
        out.number(boundary.assumptions().size());
        for (Assumption assumption : boundary.assumptions()) {
            FormulaCodec.write(out, assumption.left());
            FormulaCodec.write(out, assumption.right());
            OriginCodec.write(out, assumption.origin());
        }
        out.number(boundary.operatorCounts().size());
        for (Map.Entry<String, Integer> count : boundary.operatorCounts().entrySet()) {
            out.string(count.getKey());
            out.number(count.getValue());
        }
    }

    private static void write(Encoder out, Port port) {
        out.string(port.name());
        FormulaCodec.write(
                out, new TensorType(Objects.requireNonNull(port.type()), Objects.requireNonNull(port.shape())));
    }

    static Boundary read(Decoder in) {
        String name = in.string();
        List<Port> inputs = new ArrayList<>();
        List<TensorType> inputTypes = new ArrayList<>();
        SortedMap<Integer, List<Long>> pinnedValues = new TreeMap<>();
        for (int position = 0, count = in.count(); position < count; position++) {
            inputs.add(readPort(in));
            inputTypes.add(readInputType(in, inputs.getLast()));
            if (in.flag()) {
                pinnedValues.put(position, in.numberList());
            }
        }
        List<Port> outputs = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            outputs.add(readPort(in));
        }
        List<Assumption> assumptions = new ArrayList<>();
        for (int left = in.integer("the number of assumptions", 0, MAXIMUM_ASSUMPTIONS); left > 0; left--) {
            assumptions.add(new Assumption(FormulaCodec.read(in), FormulaCodec.read(in), OriginCodec.read(in)));
        }
        SortedMap<String, Integer> operatorCounts = new TreeMap<>();
        for (int left = in.count(); left > 0; left--) {
            operatorCounts.put(in.string(), in.integer("an operator's count", 0, Integer.MAX_VALUE));
        }
        return new Boundary(name, inputs, inputTypes, outputs, assumptions, pinnedValues, operatorCounts);
    }

    private static Port readPort(Decoder in) {
        String name = in.string();
        TensorType type = FormulaCodec.readType(in);
        return new Port(name, type.element(), type.shape());
    }

    private static TensorType readInputType(Decoder in, Port port) {
        List<Formula> shape = FormulaCodec.readList(in);
        Decoder.require(shape.size() == Objects.requireNonNull(port.shape()).size(), "an input has two ranks");
        for (Formula extent : shape) {
            Decoder.require(
                    extent.isConstant() ? extent.constant() >= 0 : extent.asAtom() instanceof Atom.Symbol,
                    "an input's extent is neither a size nor a symbol");
        }
        return new TensorType(Objects.requireNonNull(port.type()), shape);
    }
}
