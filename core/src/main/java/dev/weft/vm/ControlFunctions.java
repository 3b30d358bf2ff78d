package dev.weft.vm;

import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The methods of executables and VMs as packed functions, for callers that know a module only by its names. */
final class ControlFunctions {
    private static final int ANY = Integer.MAX_VALUE;

    private ControlFunctions() {}

    static @Nullable PackedFunction of(Executable executable, String name) {
        return switch (name) {
            case "stats" -> query(name, 0, 0, _ -> executable.stats());
            case "as_text" -> query(name, 0, 0, _ -> executable.asText());
            case "as_python" -> query(name, 0, 0, _ -> executable.asPython());
            case "has_function" -> query(name, 1, 1, in -> executable.hasFunction(in.string(0)));
            case "vm_load_executable" -> query(name, 0, 0, _ -> executable.vmLoadExecutable());
            case "vm_profiler_load_executable" -> query(name, 0, 0, _ -> executable.vmProfilerLoadExecutable());
            default -> null;
        };
    }

    static @Nullable PackedFunction of(VirtualMachine vm, String name) {
        return switch (name) {
            case "vm_initialization" -> command(name, 3, ANY, in -> vm.initialize(hostAllocator(in)));
            case "set_input" -> command(name, 1, ANY, in -> vm.setInput(in.string(0), in.from(1)));
            case "set_input_with_param_module" ->
                command(name, 2, ANY, in -> {
                    int last = in.count() - 1;
                    vm.setInputWithParamModule(in.string(0), in.module(last), in.between(1, last));
                });
            case "invoke_stateful" -> command(name, 1, 1, in -> vm.invokeStateful(in.string(0)));
            case "get_output_arity" -> query(name, 1, ANY, in -> vm.getOutputArity(in.string(0), in.integers(1)));
            case "get_output" -> query(name, 1, ANY, in -> vm.getOutput(in.string(0), in.integers(1)));
            case "get_outputs" -> query(name, 1, 1, in -> vm.getOutputs(in.string(0)));
            case "get_function_arity" -> query(name, 1, 1, in -> vm.getFunctionArity(in.string(0)));
            case "get_function_param_name" ->
                query(name, 2, 2, in -> vm.getFunctionParamName(in.string(0), in.integer(1)));
            case "save_function" ->
                command(name, 3, ANY, in -> vm.saveFunction(in.string(0), in.string(1), in.truth(2), in.from(3)));
            case "invoke_closure" -> query(name, 1, ANY, in -> vm.invokeClosure(in.function(0), in.from(1)));
            case "set_instrument" -> command(name, 1, ANY, in -> setInstrument(vm, in));
            default -> null;
        };
    }

    static PackedFunction query(String name, int fewest, int most, Function<Operands, @Nullable Object> body) {
        return arguments ->
                Values.normalized(body.apply(new Operands(name, Values.normalized(arguments), fewest, most)));
    }

    private static PackedFunction command(String name, int fewest, int most, Consumer<Operands> body) {
        return query(name, fewest, most, in -> {
            body.accept(in);
            return null;
        });
    }

    /** The arguments are triples of device type, device id and allocator kind, with the host's last. */
    private static AllocatorKind hostAllocator(Operands in) {
        if (in.count() % 3 != 0) {
            throw in.fault("expected three arguments for each device, but got " + in.count());
        }
        for (int first = 0; first < in.count(); first += 3) {
            in.expectHost(first);
            if (in.integer(first + 2) != 1 && in.integer(first + 2) != 2) {
                throw in.fault("the allocator kind must be 1 (naive) or 2 (pooled), but is " + in.integer(first + 2));
            }
        }
        return in.integer(in.count() - 1) == 1 ? AllocatorKind.NAIVE : AllocatorKind.POOLED;
    }

    private static void setInstrument(VirtualMachine vm, Operands in) {
        if (in.get(0) instanceof String factory) {
            vm.setInstrumentFromFactory(factory, in.from(1));
        } else {
            in.expectCount(1, 1);
            vm.setInstrument(in.get(0) == null ? null : PackedInstrument.from(in.get(0)));
        }
    }
}
