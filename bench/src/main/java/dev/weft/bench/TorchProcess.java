package dev.weft.bench;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Eager PyTorch in a process of its own, which runs {@code eager.py}. Requests and replies are lines. */
final class TorchProcess implements Turns.Timed, AutoCloseable {
    /** Makes glibc keep freed blocks, so that PyTorch's results reuse their pages as Weft's do. */
    private static final Map<String, String> ALLOCATOR =
            Map.of("MALLOC_MMAP_MAX_", "0", "MALLOC_TRIM_THRESHOLD_", Long.toString(1L << 34));

    private final Process process;
    private final Path tensors;

    TorchProcess(String python, String script) throws IOException {
        ProcessBuilder builder =
                new ProcessBuilder(python, "-c", script).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().putAll(ALLOCATOR);
        try {
            process = builder.start();
        } catch (IOException e) {
            throw new WeftException("cannot start " + python + "; give --python a Python that has PyTorch", e);
        }
        tensors = Files.createTempFile("weft-race", ".npz");
    }

    String version() throws IOException {
        return ask("version");
    }

    void useThreads(int count) throws IOException {
        ask("threads " + count);
    }

    /** Turns to a kernel, and gives its outputs. */
    List<Tensor> select(String name, List<Tensor> inputs) throws IOException {
        Map<String, Tensor> named = new LinkedHashMap<>();
        inputs.forEach(input -> named.put("arr_" + named.size(), input));
        TensorFiles.writeAll(tensors, named, false);
        ask("select " + name + " " + tensors);
        return List.copyOf(TensorFiles.readAll(tensors).values());
    }

    @Override
    public double time(double seconds) throws IOException, InterruptedException {
        double median = Double.parseDouble(ask("time " + seconds));
        Host.awaitIdle(process.pid());
        return median;
    }

    private String ask(String request) throws IOException {
        process.outputWriter().append(request).append('\n').flush();
        String reply = process.inputReader().readLine();
        if (reply == null) {
            throw new WeftException("Python stopped at '" + request + "'; it needs PyTorch and NumPy");
        }
        return reply;
    }

    @Override
    public void close() throws IOException {
        process.destroy();
        Files.deleteIfExists(tensors);
    }
}
