package dev.weft.runtime;

import dev.weft.blueprint.Boundary;
import dev.weft.blueprint.Drafting;
import dev.weft.fuse.Group;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.Node;
import dev.weft.graph.TensorType;
import dev.weft.tensor.DataType;
import dev.weft.vm.Argument;
import dev.weft.vm.Executable;
import dev.weft.vm.ExecutableBuilder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Writes a graph's bytecode. {@link #MAIN} takes the inputs and returns a tuple of new outputs; {@link #MAIN_INTO} takes
 * the inputs and then the outputs to fill. Both check their arguments, derive all sizes and call one shared body, which
 * carves the workspace and launches the kernels.
 */
final class BytecodeGenerator {
    static final String MAIN = "main";
    static final String MAIN_INTO = "main_into";
    static final String DERIVE_SIZES = "weft.derive_sizes";
    static final String COPY = "weft.copy";
    static final String CHECK_VALUES = "weft.check_values";

    /** What a program's kernel module has besides its launches. */
    static final List<String> HELPERS = List.of(DERIVE_SIZES, COPY, CHECK_VALUES);

    static final String BODY = "body";
    private static final String BUILTIN = "vm.builtin.";

    // The codes of match_shape and make_shape.
    private static final int LITERAL = 0;
    private static final int IN_HEAP = 1;
    private static final int EQUALS_HEAP = 3;

    private final ExecutableBuilder builder = new ExecutableBuilder();
    private final Graph graph;
    private final Boundary boundary;
    private final ShapeHeap heap;

    record Generated(Executable executable, Replay.Script script) {}

    /** Where the body's registers lead. */
    private final Map<Argument, Replay.Place> places = new HashMap<>();

    // Registers of the function being written.
    private final Map<Object, Argument> known = new HashMap<>();
    private Argument heapRegister = Argument.VOID;

    private BytecodeGenerator(Graph graph, Boundary boundary, ShapeHeap heap) {
        this.boundary = boundary;
        this.graph = graph;
        this.heap = heap;
    }

    /** Adds the formulas that it needs to the heap. */
    static Generated generate(Graph graph, Boundary boundary, ShapeHeap heap, Drafting drafting) {
        BytecodeGenerator generator = new BytecodeGenerator(graph, boundary, heap);
        Replay.Script script = generator.body(
                List.copyOf(drafting.launched().values()),
                List.copyOf(drafting.launched().keySet()),
                drafting.results());
        for (Graph.Output output : graph.outputs()) {
            for (Formula extent : output.node().shape()) {
                generator.sizeArguments(extent, IN_HEAP, new ArrayList<>());
            }
        }
        generator.entry(MAIN, false);
        generator.entry(MAIN_INTO, true);
        return new Generated(generator.builder.get(), script);
    }

    private void begin(String function, List<String> before, boolean takesOutputs) {
        List<String> names = new ArrayList<>(before);
        for (int position = 0; position < graph.inputs().size(); position++) {
            names.add(graph.inputName(position));
        }
        for (Graph.Output output : takesOutputs ? graph.outputs() : List.<Graph.Output>of()) {
            names.add(output.name());
        }
        builder.beginFunction(function, names.size(), names);
        known.clear();
    }

    private void entry(String function, boolean takesOutputs) {
        begin(function, List.of(), takesOutputs);
        heapRegister = builder.call(BUILTIN + "alloc_shape_heap", Argument.VM, builder.imm(heap.size()));
        List<Argument> arguments = new ArrayList<>(List.of(heapRegister));
        Set<Formula> bound = new HashSet<>();
        List<TensorType> inputTypes = graph.inputTypes();
        for (int position = 0; position < graph.inputs().size(); position++) {
            arguments.add(builder.r(position));
            match(arguments.getLast(), inputTypes.get(position), "input " + graph.inputName(position), bound);
        }
        List<Argument> pinned = new ArrayList<>();
        for (int position : boundary.pinnedValues().keySet()) {
            pinned.add(builder.r(position));
        }
        if (!pinned.isEmpty()) {
            builder.emitCall(CHECK_VALUES, pinned);
        }
        builder.emitCall(DERIVE_SIZES, List.of(heapRegister));
        List<Argument> outputs = new ArrayList<>();
        for (Graph.Output output : graph.outputs()) {
            TensorType type = output.type();
            if (takesOutputs) {
                outputs.add(builder.r(graph.inputs().size() + outputs.size()));
                bound.addAll(type.shape());
                match(outputs.getLast(), type, "output " + output.name(), bound);
            } else {
                outputs.add(tensor(storage(type.shape(), type.element(), "result"), Formula.ZERO, type));
            }
        }
        arguments.addAll(outputs);
        builder.emitCall(BODY, arguments);
        builder.emitRet(builder.call(BUILTIN + "make_tuple", outputs));
        builder.endFunction();
    }

    private void match(Argument tensor, TensorType type, String role, Set<Formula> bound) {
        Argument context = builder.convertConstant(role);
        Argument rank = builder.imm(type.rank());
        builder.emitCall(
                BUILTIN + "check_tensor_info", List.of(tensor, rank, builder.convertConstant(type.element()), context));
        List<Argument> arguments = new ArrayList<>(List.of(tensor, heapRegister, rank));
        for (Formula extent : type.shape()) {
            sizeArguments(extent, bound.add(extent) ? IN_HEAP : EQUALS_HEAP, arguments);
        }
        arguments.add(context);
        for (Formula extent : type.shape()) {
            arguments.add(builder.convertConstant(extent.toString()));
        }
        builder.emitCall(BUILTIN + "match_shape", arguments);
    }

    private Replay.Script body(List<Group> groups, List<String> launches, Map<Node, Integer> constants) {
        begin(BODY, List.of("heap"), true);
        heapRegister = builder.r(0);
        for (int position = 0;
                position < graph.inputs().size() + graph.outputs().size();
                position++) {
            places.put(builder.r(1L + position), new Replay.Place(position, Formula.ZERO));
        }
        for (int position = 0; position < graph.inputs().size(); position++) {
            known.put(graph.inputs().get(position), builder.r(1L + position));
        }
        for (Map.Entry<Node, Integer> constant : constants.entrySet()) {
            known.put(constant.getKey(), builder.imm(constant.getValue()));
        }
        // A kernel writes straight into the first output that shares its tensor. Any other output is a copy.
        Set<Node> results = new HashSet<>();
        List<List<Argument>> copies = new ArrayList<>();
        for (int position = 0; position < graph.outputs().size(); position++) {
            Node base = graph.outputs().get(position).node().base();
            Argument output = builder.r(1L + graph.inputs().size() + position);
            Argument source = known.putIfAbsent(base, output);
            results.add(base);
            if (source != null) {
                copies.add(List.of(source, output));
            }
        }
        MemoryPlan memory = new MemoryPlan(groups, results);
        List<Replay.Call> calls = launch(groups, launches, memory);
        List<List<Replay.Place>> copied = new ArrayList<>();
        for (List<Argument> copy : copies) {
            builder.emitCall(COPY, copy);
            copied.add(places(copy));
        }
        builder.emitRet(builder.call(BUILTIN + "null_value"));
        builder.endFunction();
        return new Replay.Script(calls, copied, memory.totalBytes());
    }

    /** A constant, which only a copy reads, is no argument either. */
    private List<Replay.Place> places(List<Argument> tensors) {
        List<Replay.Place> found = new ArrayList<>();
        for (Argument tensor : tensors) {
            found.add(places.getOrDefault(tensor, new Replay.Place(-1, Formula.ZERO)));
        }
        return found;
    }

    private List<Replay.Call> launch(List<Group> groups, List<String> launches, MemoryPlan memory) {
        List<Replay.Call> calls = new ArrayList<>();
        Argument workspace = Argument.VOID;
        List<Formula> symbols = new ArrayList<>();
        for (Atom symbol : graph.symbols()) {
            symbols.add(Formula.of(symbol));
        }
        for (int step = 0; step < groups.size(); step++) {
            List<Argument> arguments = new ArrayList<>();
            for (int slot : Launch.argumentSlots(groups.get(step).routine())) {
                // Kernels see flat buffers, so a reshape needs no instruction.
                Node node = groups.get(step).nodes().get(slot).base();
                Argument tensor = known.get(node);
                if (tensor == null) {
                    if (workspace.equals(Argument.VOID)) {
                        workspace = storage(List.of(memory.totalBytes()), DataType.UINT8, "global");
                    }
                    tensor = tensor(workspace, memory.offsetBytes(node), node.type());
                    known.put(node, tensor);
                    places.put(tensor, new Replay.Place(-1, memory.offsetBytes(node)));
                }
                arguments.add(tensor);
            }
            calls.add(new Replay.Call(launches.get(step), places(arguments)));
            arguments.add(shape(symbols));
            builder.emitCall(launches.get(step), arguments);
        }
        return calls;
    }

    private Argument storage(List<Formula> shape, DataType type, String scope) {
        return builder.call(
                BUILTIN + "alloc_storage",
                Argument.VM,
                shape(shape),
                builder.imm(0),
                builder.convertConstant(type),
                builder.convertConstant(scope));
    }

    private Argument tensor(Argument storage, Formula offsetBytes, TensorType type) {
        List<Argument> size = new ArrayList<>(List.of(heapRegister));
        sizeArguments(offsetBytes, IN_HEAP, size);
        Argument offset = offsetBytes.isConstant() ? size.getLast() : once("make_prim_value", size);
        return once(
                "alloc_tensor", List.of(storage, offset, shape(type.shape()), builder.convertConstant(type.element())));
    }

    private Argument shape(List<Formula> extents) {
        List<Argument> arguments = new ArrayList<>(List.of(heapRegister, builder.imm(extents.size())));
        for (Formula extent : extents) {
            sizeArguments(extent, IN_HEAP, arguments);
        }
        return once("make_shape", arguments);
    }

    private void sizeArguments(Formula size, int heapCode, List<Argument> arguments) {
        arguments.add(builder.imm(size.isConstant() ? LITERAL : heapCode));
        arguments.add(builder.imm(size.isConstant() ? size.constant() : heap.slot(size)));
    }

    /** Calls a builtin without effects, unless this function has made the same call already. */
    private Argument once(String builtin, List<Argument> arguments) {
        List<Object> key = List.of(builtin, arguments);
        Argument result = known.get(key);
        if (result == null) {
            result = builder.call(BUILTIN + builtin, arguments);
            known.put(key, result);
        }
        return result;
    }
}
