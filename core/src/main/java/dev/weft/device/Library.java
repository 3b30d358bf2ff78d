package dev.weft.device;

import dev.weft.WeftException;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * A shared library whose functions take and give only integers and pointers, all held in longs. The caller keeps
 * alive what a pointer leads to. A library is never unloaded, since drivers leave threads running in it.
 */
@SuppressWarnings("restricted")
final class Library {
    private final String name;
    private final SymbolLookup symbols;
    private final Map<String, MethodHandle> handles = new ConcurrentHashMap<>();

    private Library(String name, SymbolLookup symbols) {
        this.name = name;
        this.symbols = symbols;
    }

    /** The first that loads. Each is a path, or a name for the system's loader. */
    static Optional<Library> find(List<String> candidates) {
        if (ValueLayout.ADDRESS.byteSize() != Long.BYTES) {
            throw new WeftException("GPUs need a 64-bit JVM");
        }
        for (String candidate : candidates) {
            try {
                return Optional.of(new Library(candidate, SymbolLookup.libraryLookup(candidate, Arena.global())));
            } catch (IllegalCallerException e) {
                throw new WeftException("GPUs need native access, which is denied (see --enable-native-access)", e);
            } catch (IllegalArgumentException absent) {
                // The next may be there.
            }
        }
        return Optional.empty();
    }

    static Library standardC() {
        return new Library("the C library", Linker.nativeLinker().defaultLookup());
    }

    /** Where files of the CUDA toolkit may be. A folder that the user names for Weft is the only one tried. */
    static List<String> inToolkit(String... files) {
        Optional<String> home = Settings.get(Settings.CUDA_HOME);
        if (home.isPresent()) {
            return under(home.get(), files);
        }
        List<String> candidates = new ArrayList<>();
        for (String variable : List.of("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")) {
            Settings.environment(variable).ifPresent(folder -> candidates.addAll(under(folder, files)));
        }
        candidates.addAll(List.of(files));
        candidates.addAll(under("/usr/local/cuda", files));
        return candidates;
    }

    private static List<String> under(String home, String... files) {
        return Stream.of(files)
                .flatMap(file -> Stream.of("lib", "lib64", "bin", "bin/x64")
                        .map(folder -> new File(new File(home, folder), file).getAbsolutePath()))
                .toList();
    }

    boolean has(Prototype function) {
        return symbols.find(function.symbol()).isPresent();
    }

    /** An {@code int} result comes back with its sign, and none as 0. */
    long call(Prototype function, long... arguments) {
        MethodHandle handle = handles.get(function.symbol());
        if (handle == null) {
            handle = link(function);
            handles.put(function.symbol(), handle);
        }
        try {
            return (long) handle.invokeExact(arguments);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    /** For a function that gives static text, or null for none. */
    static String text(long address) {
        return address == 0
                ? "unknown error"
                : MemorySegment.ofAddress(address).reinterpret(Long.MAX_VALUE).getString(0);
    }

    private MethodHandle link(Prototype function) {
        MemorySegment address = symbols.find(function.symbol())
                .orElseThrow(() -> new WeftException(name + " lacks " + function.symbol() + ": install a newer one"));
        MemoryLayout[] parameters = function.parameters().stream()
                .map(parameter -> layout(parameter.type()))
                .toArray(MemoryLayout[]::new);
        FunctionDescriptor descriptor = function.result().equals("void")
                ? FunctionDescriptor.ofVoid(parameters)
                : FunctionDescriptor.of(layout(function.result()), parameters);
        MethodType longs = MethodType.methodType(long.class, Collections.nCopies(parameters.length, long.class));
        return MethodHandles.explicitCastArguments(Linker.nativeLinker().downcallHandle(address, descriptor), longs)
                .asSpreader(long[].class, parameters.length);
    }

    private static MemoryLayout layout(String type) {
        // The caller widens a char, and knows whether it has a sign.
        return type.equals("int") || type.equals("char") ? ValueLayout.JAVA_INT : ValueLayout.JAVA_LONG;
    }
}
