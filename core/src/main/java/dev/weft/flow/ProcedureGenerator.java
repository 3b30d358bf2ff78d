package dev.weft.flow;

import dev.weft.RunStoppedException;
import dev.weft.WeftException;
import dev.weft.flow.Statement.Branch;
import dev.weft.flow.Statement.Compiled;
import dev.weft.flow.Statement.Operation;
import dev.weft.flow.Statement.Repeat;
import dev.weft.flow.Statement.Stored;
import dev.weft.graph.Origin;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.host.Guess;
import dev.weft.vm.Argument;
import dev.weft.vm.Executable;
import dev.weft.vm.ExecutableBuilder;
import dev.weft.vm.Tuple;
import dev.weft.vm.internal.NestedFunction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Writes the bytecode of a partitioned model, and makes the host functions that it calls. */
final class ProcedureGenerator {
    static final String MAIN = "main";
    private static final String BUILTIN = "vm.builtin.";

    final Map<String, NestedFunction> functions = new HashMap<>();

    /** By the names of their functions. */
    final Map<String, Region> regions = new LinkedHashMap<>();

    private final ExecutableBuilder builder = new ExecutableBuilder();
    private final Forecast forecast;
    private final HostFunctions hosts;
    private final Map<String, Argument> registers = new HashMap<>();
    private final Map<String, Integer> counts = new HashMap<>();

    /** What is returned or goes to a host operator, and so would have to be copied out of the pool. */
    private final Set<String> escaping = new HashSet<>();

    private int loopDepth;

    ProcedureGenerator(Forecast forecast, HostFunctions hosts) {
        this.forecast = forecast;
        this.hosts = hosts;
    }

    /** Its one function returns a tuple of the block's results. */
    Executable generate(List<String> inputs, Block block) {
        builder.beginFunction(MAIN, inputs.size(), inputs);
        for (int position = 0; position < inputs.size(); position++) {
            registers.put(inputs.get(position), builder.r(position));
        }
        builder.emitRet(builder.call(BUILTIN + "make_tuple", block(block)));
        builder.endFunction();
        return builder.get();
    }

    /** Gives the registers of the results. */
    private List<Argument> block(Block block) {
        Map<String, Integer> lastReader = new HashMap<>();
        List<Statement> statements = block.statements();
        for (int position = 0; loopDepth == 0 && position < statements.size(); position++) {
            for (String name : statements.get(position).reads()) {
                lastReader.put(name, position);
            }
        }
        escaping.addAll(block.results());
        for (Statement statement : statements) {
            if (statement instanceof Operation) {
                escaping.addAll(statement.reads());
            }
        }
        lastReader.keySet().removeAll(block.captures());
        block.results().forEach(lastReader::remove);
        for (int position = 0; position < statements.size(); position++) {
            Statement statement = statements.get(position);
            List<Argument> values = statement(statement);
            // In a loop the next trip overwrites a register. Elsewhere it would hold its value to the end of the run.
            for (String name : lastReader.isEmpty() ? List.<String>of() : statement.reads()) {
                if (lastReader.remove(name, position)) {
                    builder.emitCall(BUILTIN + "null_value", List.of(), register(name));
                }
            }
            for (int output = 0; output < values.size(); output++) {
                registers.put(statement.outputs().get(output), values.get(output));
            }
        }
        return registers(block.results());
    }

    /** Gives the registers of the outputs. */
    private List<Argument> statement(Statement statement) {
        return switch (statement) {
            case Compiled(Region region) -> region(region);
            case Operation(Resolved resolved) -> {
                Origin.OnnxNode origin = resolved.node().origin();
                String name = define(numbered(origin.operator()), origin, hosts.of(statement.key(), resolved));
                yield unpack(
                        builder.call(name, registers(resolved.node().inputs())),
                        statement.outputs().size());
            }
            case Branch branch -> branch(branch);
            case Repeat repeat -> repeat(repeat);
            case Stored stored -> throw new IllegalStateException(stored.name() + " belongs in a region");
        };
    }

    private List<Argument> region(Region region) {
        boolean[] pooled = new boolean[region.outputs.size()];
        for (int position = 0; position < pooled.length; position++) {
            pooled[position] = loopDepth > 0 || !escaping.contains(region.outputs.get(position));
        }
        String name = numbered(region.statements.isEmpty() ? "constant" : "region");
        regions.put(name, region);
        functions.put(name, (arguments, caller) -> pack(region.run(arguments, caller, pooled)));
        return unpack(builder.call(name, registers(region.inputs)), region.outputs.size());
    }

    /** One value is returned as it is, and several as a tuple. */
    static @Nullable Object pack(@Nullable Object[] values) {
        return values.length == 1 ? values[0] : Tuple.of(values);
    }

    private List<Argument> unpack(Argument result, int count) {
        if (count == 1) {
            return List.of(result);
        }
        List<Argument> items = new ArrayList<>();
        while (items.size() < count) {
            items.add(builder.call(BUILTIN + "tuple_getitem", result, builder.imm(items.size())));
        }
        if (loopDepth == 0) {
            builder.emitCall(BUILTIN + "null_value", List.of(), result);
        }
        return items;
    }

    private List<Argument> branch(Branch branch) {
        String test = define(numbered("condition"), branch.origin(), (arguments, _) -> Trips.isTrue(arguments[0]));
        List<Argument> outputs = new ArrayList<>();
        branch.outputs().forEach(_ -> outputs.add(builder.newRegister()));
        int choice = builder.emitIf(builder.call(test, register(branch.condition())), 0);
        move(block(branch.whenTrue()), outputs);
        int skip = builder.emitGoto(0);
        builder.setInstructionData(choice, 2, builder.instructionCount() - choice);
        move(block(branch.whenFalse()), outputs);
        builder.setInstructionData(skip, 1, builder.instructionCount() - skip);
        return outputs;
    }

    private List<Argument> repeat(Repeat repeat) {
        String prefix = numbered("loop") + ".";
        Origin origin = repeat.origin();
        List<Argument> given = new ArrayList<>(List.of(register(repeat.limit())));
        repeat.scanned().forEach(scanned -> given.add(register(scanned.source())));
        Argument trips =
                builder.call(define(prefix + "begin", origin, (values, _) -> new Trips(repeat, values)), given);
        List<Argument> carried = new ArrayList<>();
        for (Repeat.Carried value : repeat.carried()) {
            carried.add(builder.call(BUILTIN + "copy", register(value.initial())));
            registers.put(value.name(), carried.getLast());
        }
        int head = builder.instructionCount();
        String advance =
                define(prefix + "advance", origin, (values, _) -> trips(values).advance(values[1]));
        int exit = builder.emitIf(
                builder.call(advance, trips, repeat.conditional() ? carried.getFirst() : Argument.VOID), 0);
        loopDepth++;
        beginTrip(repeat, prefix, trips, given.subList(1, given.size()));
        List<Argument> parts =
                registers(repeat.scanned().stream().map(Repeat.Scanned::name).toList());
        List<Argument> results = block(repeat.body());
        loopDepth--;
        String collect = define(
                prefix + "collect",
                origin,
                (values, caller) -> trips(values).collect(position(values), values[2], caller));
        // The VM keeps pooled storage only while a register leads to it.
        List<Argument> gathered = new ArrayList<>();
        for (int position = carried.size(); position < results.size(); position++) {
            if (!repeat.outputs().get(position).isEmpty()) {
                gathered.add(
                        builder.call(collect, trips, builder.imm(position - carried.size()), results.get(position)));
            }
        }
        move(results.subList(0, carried.size()), carried);
        builder.emitGoto(head - builder.instructionCount());
        builder.setInstructionData(exit, 2, builder.instructionCount() - exit);
        List<Argument> outputs = endLoop(repeat, prefix, trips, carried);
        gathered.addAll(parts);
        gathered.forEach(register -> builder.emitCall(BUILTIN + "null_value", List.of(), register));
        return outputs;
    }

    private void beginTrip(Repeat repeat, String prefix, Argument trips, List<Argument> sources) {
        if (repeat.body().captures().contains(repeat.counter())) {
            String counter = define(
                    prefix + "counter",
                    repeat.origin(),
                    (values, caller) -> trips(values).counter(caller));
            registers.put(repeat.counter(), builder.call(counter, trips));
        }
        String part = define(
                prefix + "part", repeat.origin(), (values, _) -> trips(values).part(position(values), values[2]));
        for (int position = 0; position < sources.size(); position++) {
            registers.put(
                    repeat.scanned().get(position).name(),
                    builder.call(part, trips, builder.imm(position), sources.get(position)));
        }
    }

    private List<Argument> endLoop(Repeat repeat, String prefix, Argument trips, List<Argument> carried) {
        List<Guess> parts = new ArrayList<>();
        for (Repeat.Collected collected : repeat.collected()) {
            Guess found = forecast.of(repeat.body().results().get(carried.size() + parts.size()));
            parts.add(found.shape() == null && collected.declared().type() != null ? collected.declared() : found);
        }
        String result = define(
                prefix + "result",
                repeat.origin(),
                (values, _) -> trips(values).result(position(values), parts.get(position(values))));
        List<Argument> outputs = new ArrayList<>(carried);
        for (int position = 0; position < parts.size(); position++) {
            outputs.add(builder.call(result, trips, builder.imm(position)));
        }
        builder.emitCall(BUILTIN + "null_value", List.of(), trips);
        return outputs;
    }

    private static Trips trips(@Nullable Object[] arguments) {
        return (Trips) Objects.requireNonNull(arguments[0]);
    }

    private static int position(@Nullable Object[] arguments) {
        return ((Long) Objects.requireNonNull(arguments[1])).intValue();
    }

    /** As if all at once, since a trip may swap two carried values. */
    private void move(List<Argument> sources, List<Argument> destinations) {
        List<Argument> safe = new ArrayList<>(sources);
        for (int position = 0; position < safe.size(); position++) {
            if (destinations.subList(0, position).contains(safe.get(position))) {
                safe.set(position, builder.call(BUILTIN + "copy", safe.get(position)));
            }
        }
        for (int position = 0; position < safe.size(); position++) {
            if (!safe.get(position).equals(destinations.get(position))) {
                builder.emitCall(BUILTIN + "copy", List.of(safe.get(position)), destinations.get(position));
            }
        }
    }

    /** Gives the name, under which the function's faults are told as the node's. */
    private String define(String name, Origin origin, NestedFunction function) {
        functions.put(name, (arguments, caller) -> {
            try {
                return function.call(arguments, caller);
            } catch (RunStoppedException stopped) {
                throw stopped;
            } catch (WeftException fault) {
                throw new WeftException(origin.describe(String.valueOf(fault.getMessage())), fault);
            } catch (ArithmeticException overflow) {
                throw new WeftException(origin.describe("a size is too large"), overflow);
            }
        });
        return name;
    }

    private String numbered(String kind) {
        return kind + "_" + (counts.merge(kind, 1, Integer::sum) - 1);
    }

    private Argument register(String name) {
        return name.isEmpty() ? Argument.VOID : Objects.requireNonNull(registers.get(name), name);
    }

    private List<Argument> registers(List<String> names) {
        List<Argument> list = new ArrayList<>();
        for (String name : names) {
            list.add(register(name));
        }
        return list;
    }
}
