package dev.weft.bench;

import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Eager PyTorch, which runs {@code eager.py}. */
final class TorchProcess extends LineProcess {
    /** Makes glibc keep freed blocks, so that PyTorch's results reuse their pages as Weft's do. */
    private static final Map<String, String> ALLOCATOR =
            Map.of("MALLOC_MMAP_MAX_", "0", "MALLOC_TRIM_THRESHOLD_", Long.toString(1L << 34));

    private final Path tensors;

    TorchProcess(String python, Peer.Device device) throws IOException {
        super(
                command(python, device),
                "give --python a Python that has PyTorch and NumPy"
                        + (device == Peer.Device.CUDA ? " and sees an NVIDIA card, or race with --peer CPU" : ""));
        tensors = Files.createTempFile("weft-race", ".npz");
    }

    private static ProcessBuilder command(String python, Peer.Device device) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(python, "-c", KernelRace.resource("eager.py"), device.word());
        builder.environment().putAll(ALLOCATOR);
        return builder;
    }

    String version() throws IOException {
        return ask("version");
    }

    /** Turns to a kernel, and gives its outputs. */
    List<Tensor> select(String name, List<Tensor> inputs) throws IOException {
        Map<String, Tensor> named = new LinkedHashMap<>();
        inputs.forEach(input -> named.put("arr_" + named.size(), input));
        TensorFiles.writeAll(tensors, named, false);
        ask("select " + name + " " + tensors);
        return List.copyOf(TensorFiles.readAll(tensors).values());
    }

    /** Turns to training a network, and gives the line of its first losses. */
    String train(String name, Map<String, Tensor> arrays) throws IOException {
        TensorFiles.writeAll(tensors, arrays, false);
        return ask("train " + name + " " + tensors);
    }

    @Override
    public void close() throws IOException {
        super.close();
        Files.deleteIfExists(tensors);
    }
}
