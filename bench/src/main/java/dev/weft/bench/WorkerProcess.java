package dev.weft.bench;

import dev.weft.WeftException;
import dev.weft.bench.Worker.Engine;
import dev.weft.cli.ClassPathCommand;
import dev.weft.cli.testdata.DataSet;
import dev.weft.cli.testdata.TestFolder;
import dev.weft.tensor.Tensor;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A contender in a JVM of its own. Every request returns only when that JVM has gone idle again. */
final class WorkerProcess implements AutoCloseable {
    private static final String VECTOR_MODULE = "jdk.incubator.vector";
    private static final long EXIT_WAIT_SECONDS = 60;

    /** What a fresh JVM took to give its first answer, and the contender's target or version. */
    record FirstAnswer(double seconds, double secondsAfterLibrary, double peakBytes, String detail) {}

    /** The seconds of every call that several threads made, and of the time in which they made them. */
    record Turn(List<Double> runs, double seconds) {}

    @FunctionalInterface
    private interface Exchange<T> {
        T run() throws IOException;
    }

    private final Engine engine;
    private final TestFolder folder;
    private final Path log;
    private final Process process;
    private final DataOutputStream requests;
    private final DataInputStream replies;

    WorkerProcess(Engine engine, TestFolder folder, int threads, Schedule schedule) throws IOException {
        this(engine, folder, folder.model(), threads, schedule, List.of());
    }

    /** The file is the folder's model in some form, and the flags are the JVM's. */
    WorkerProcess(Engine engine, TestFolder folder, Path file, int threads, Schedule schedule, List<String> flags)
            throws IOException {
        this.engine = engine;
        this.folder = folder;
        List<String> command = new ArrayList<>(javaCommand());
        command.addAll(flags);
        // The command line's logger starts faster than the JDK's, and an application would not have it.
        String classPath = ClassPathCommand.withoutCommandLine();
        Path jar = schedule.peer().onnxRuntimeJar();
        if (engine == Engine.ONNX_RUNTIME && jar != null) {
            // Coming first, it hides the classes and the native library of the usual jar.
            classPath = jar + File.pathSeparator + classPath;
        }
        command.addAll(List.of("-cp", classPath, Worker.class.getName()));
        String target = engine == Engine.WEFT
                ? schedule.target()
                : schedule.peer().device().name();
        command.addAll(List.of(engine.name(), file.toString(), Integer.toString(threads), target));
        log = Files.createTempFile("weft-race", ".log");
        process = new ProcessBuilder(command).redirectError(log.toFile()).start();
        requests = new DataOutputStream(process.getOutputStream());
        replies = new DataInputStream(process.getInputStream());
    }

    /** Starts a JVM like this one, whose output holds nothing but its replies. */
    static List<String> javaCommand() {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        // The JVM's own warnings would otherwise land among the replies.
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-Xlog:disable", "-Xlog:all=warning:stderr"));
        if (ModuleLayer.boot().findModule(VECTOR_MODULE).isPresent()) {
            command.add("--add-modules=" + VECTOR_MODULE);
        }
        return command;
    }

    /** Must be the first request. */
    FirstAnswer load(DataSet set) throws InterruptedException {
        return exchange(() -> {
            sendInputs(set);
            double seconds = (double) replies.readLong() / 1e9;
            double secondsAfterLibrary = (double) replies.readLong() / 1e9;
            double peakBytes = peakBytes();
            String detail = replies.readUTF();
            checkOutputs(set);
            return new FirstAnswer(seconds, secondsAfterLibrary, peakBytes, detail);
        });
    }

    /** Turns to a set's inputs and checks the outputs. Returns the float operations of one run, if it counts them. */
    long select(DataSet set) throws InterruptedException {
        return exchange(() -> {
            requests.write(Worker.ANSWER);
            sendInputs(set);
            checkOutputs(set);
            requests.write(Worker.COUNT);
            requests.flush();
            return replies.readLong();
        });
    }

    /** Runs for about so long, at least once, and returns the median seconds of a run. */
    double time(double seconds) throws InterruptedException {
        return exchange(() -> {
            requests.write(Worker.TIME);
            requests.writeLong((long) (seconds * 1e9));
            requests.flush();
            return new Samples(readRuns()).median();
        });
    }

    /** Gives the callers of later {@linkplain #crowd turns} these inputs to choose from. */
    void gather(List<List<RawTensor>> choices) throws InterruptedException {
        exchange(() -> {
            requests.write(Worker.GATHER);
            requests.writeInt(choices.size());
            for (List<RawTensor> inputs : choices) {
                RawTensor.writeAll(requests, inputs);
            }
            requests.flush();
            return choices;
        });
    }

    Turn crowd(int callers, double seconds) throws InterruptedException {
        return exchange(() -> {
            requests.write(Worker.CROWD);
            requests.writeInt(callers);
            requests.writeLong((long) (seconds * 1e9));
            requests.flush();
            return new Turn(readRuns(), (double) replies.readLong() / 1e9);
        });
    }

    double idleShare() throws InterruptedException {
        return exchange(() -> {
            requests.write(Worker.IDLE);
            requests.flush();
            return replies.readDouble();
        });
    }

    private List<Double> readRuns() throws IOException {
        List<Double> runs = new ArrayList<>();
        for (int left = replies.readInt(); left > 0; left--) {
            runs.add((double) replies.readLong() / 1e9);
        }
        return runs;
    }

    double peakBytes() {
        return Host.peakResidentBytes(process.pid());
    }

    /** Lets the JVM end by itself, so that ONNX Runtime deletes the library that it unpacked. */
    @Override
    public void close() throws IOException {
        try {
            requests.close();
            process.waitFor(EXIT_WAIT_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } finally {
            process.destroyForcibly();
            Files.deleteIfExists(log);
        }
    }

    private void sendInputs(DataSet set) throws IOException {
        RawTensor.writeAll(
                requests,
                set.inputs().stream().map(input -> RawTensor.of("", input)).toList());
        requests.flush();
    }

    private void checkOutputs(DataSet set) throws IOException {
        Map<String, Tensor> outputs = new LinkedHashMap<>();
        RawTensor.readAll(replies).forEach(output -> outputs.put(output.name(), output.toTensor()));
        try {
            set.check(outputs, folder.tolerance());
        } catch (WeftException e) {
            throw new WeftException(
                    folder.model() + ": " + engine.title + " is wrong on " + set.inputs() + ": " + e.getMessage(), e);
        }
    }

    private <T> T exchange(Exchange<T> exchange) throws InterruptedException {
        try {
            T reply = exchange.run();
            Host.awaitIdle(process.pid());
            return reply;
        } catch (IOException e) {
            process.waitFor(EXIT_WAIT_SECONDS, TimeUnit.SECONDS);
            throw new WeftException(folder.model() + ": " + engine.title + " stopped: " + lastWords(), e);
        }
    }

    private String lastWords() {
        try {
            return new String(Files.readAllBytes(log), StandardCharsets.UTF_8).strip();
        } catch (IOException e) {
            return "cannot read " + log + ": " + e.getMessage();
        }
    }
}
