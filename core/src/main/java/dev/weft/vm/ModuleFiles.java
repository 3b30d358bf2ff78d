package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.format.Container;
import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.format.ModuleReader;
import dev.weft.io.AtomicFile;
import dev.weft.io.FileErrors;
import dev.weft.vm.internal.SaveableModule;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;

/** Saves and loads an executable with its imports. A module that several others import is stored once. */
final class ModuleFiles {
    /** Real programs go three deep. */
    private static final int MAXIMUM_DEPTH = 32;

    /** Each import is checked for cycles against the others, so a file of very many would take minutes to load. */
    private static final int MAXIMUM_IMPORTS = 4096;

    private ModuleFiles() {}

    static void save(Executable executable, OutputStream out) {
        try {
            Container.write(encode(executable), out);
        } catch (IOException failure) {
            throw new WeftException("the executable cannot be written: " + failure, failure);
        }
    }

    static void save(Executable executable, Path file) {
        try {
            AtomicFile.write(file, out -> Container.write(encode(executable), out));
        } catch (IOException failure) {
            throw FileErrors.unwritable(file, failure);
        } catch (WeftException failure) {
            throw Decoder.within(file.toString(), failure);
        }
    }

    static Executable load(InputStream in) {
        try {
            return decode(Container.read(in));
        } catch (IOException failure) {
            throw new WeftException("the executable cannot be read: " + failure, failure);
        }
    }

    static Executable load(Path file) {
        try {
            return decode(Container.open(file));
        } catch (IOException failure) {
            throw FileErrors.of(file, failure);
        } catch (WeftException failure) {
            throw Decoder.within(file.toString(), failure);
        }
    }

    private static Encoder encode(Executable executable) {
        Encoder out = new Encoder();
        write(out, executable, new IdentityHashMap<>(), new int[1], 0);
        return out;
    }

    private static void write(
            Encoder out, VmModule module, IdentityHashMap<VmModule, Integer> written, int[] imported, int depth) {
        countImport(imported);
        Integer earlier = written.get(module);
        out.number(earlier == null ? -1 : earlier);
        if (earlier != null) {
            return;
        }
        checkDepth(depth);
        out.string(module.typeKey());
        if (module instanceof Executable executable) {
            ExecutableCodec.write(out, executable);
        } else {
            ((SaveableModule) module).save(out);
        }
        List<VmModule> imports = new ArrayList<>();
        collectSaveable(module, imports, depth);
        out.number(imports.size());
        for (VmModule next : imports) {
            write(out, next, written, imported, depth + 1);
        }
        written.put(module, written.size());
    }

    /** Java code cannot be saved, so what such a module imports takes its place. */
    private static void collectSaveable(VmModule module, List<VmModule> found, int depth) {
        checkDepth(depth);
        for (VmModule imported : module.imports()) {
            if (imported instanceof Executable || imported instanceof SaveableModule) {
                found.add(imported);
            } else {
                collectSaveable(imported, found, depth + 1);
            }
        }
    }

    private static void countImport(int[] imported) {
        Decoder.require(imported[0]++ <= MAXIMUM_IMPORTS, "there are more than " + MAXIMUM_IMPORTS + " imports in all");
    }

    private static void checkDepth(int depth) {
        Decoder.require(depth <= MAXIMUM_DEPTH, "imports nest more than " + MAXIMUM_DEPTH + " deep");
    }

    private static Executable decode(Decoder in) {
        try {
            if (!(read(in, new ArrayList<>(), new int[1], 0) instanceof Executable executable)) {
                throw new WeftException("the first module is not an executable");
            }
            in.finish();
            return executable;
        } catch (RuntimeException failure) {
            in.abandon();
            throw failure;
        }
    }

    private static VmModule read(Decoder in, List<VmModule> earlier, int[] imported, int depth) {
        countImport(imported);
        int number = in.integer("a module's number", -1, earlier.size() - 1);
        if (number >= 0) {
            return earlier.get(number);
        }
        checkDepth(depth);
        VmModule module = readContent(in, in.string());
        for (int left = in.count(); left > 0; left--) {
            module.importModule(read(in, earlier, imported, depth + 1));
        }
        earlier.add(module);
        return module;
    }

    private static VmModule readContent(Decoder in, String typeKey) {
        if (typeKey.equals("weft.Executable")) {
            return ExecutableCodec.read(in);
        }
        for (ModuleReader reader : ModuleReaders.ALL) {
            if (reader.typeKey().equals(typeKey)) {
                return (VmModule) reader.read(in);
            }
        }
        throw new WeftException("imports: this release knows no module of type \"" + typeKey + "\"");
    }
}
