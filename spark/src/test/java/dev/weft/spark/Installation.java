package dev.weft.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.spi.ToolProvider;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.master.Master;
import org.apache.spark.deploy.worker.Worker;
import org.apache.spark.launcher.JavaModuleOptions;

/**
 * A SPARK_HOME made from the test's class path, and the JVMs that run from it. As in a real one, Weft is not among its
 * jars, and comes with the application. Closing kills every process.
 */
final class Installation implements AutoCloseable {
    /** For a quick start and a quiet log, which still says when a model is loaded. */
    static final List<String> FLAGS = List.of(
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Dweft.log.level=info",
            "-Dlog4j2.configurationFile="
                    + Path.of("src/test/resources/log4j2-test.properties").toUri());

    /** Weft's classes and the test's. */
    final List<String> applicationJars = new ArrayList<>();

    private final StringJoiner sparkJars = new StringJoiner(File.pathSeparator);
    private final Path home;
    private final List<Process> started = new ArrayList<>();

    Installation(Path home) throws IOException {
        this.home = home;
        Files.createFile(home.resolve("RELEASE"));
        Files.createDirectory(home.resolve("jars"));
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            Path path = Path.of(entry).toAbsolutePath();
            if (!entry.isEmpty() && Files.isDirectory(path)) {
                applicationJars.add(jar(path));
            } else if (path.getFileName().toString().startsWith("weft")) {
                applicationJars.add(path.toString());
            } else if (Files.isRegularFile(path)) {
                sparkJars.add(path.toString());
            }
        }
    }

    String jar(Path classes) throws IOException {
        String jar = Files.createTempDirectory(home, "jar") + "/classes-" + applicationJars.size() + ".jar";
        tool("jar", "--create", "--no-compress", "--file", jar, "-C", classes.toString(), ".");
        return jar;
    }

    static void tool(String name, String... arguments) {
        assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }

    /** Returns its address once it listens. */
    String startMaster() throws IOException {
        Process master = start(System.getProperty("java.class.path"), Daemon.class.getName(), List.of());
        String port = master.inputReader().readLine();
        assertThat(port).as(this::log).isNotNull();
        return "spark://" + Sessions.LOOPBACK + ":" + port;
    }

    /** Its executors are its children, and keep their logs below the work folder. */
    Process startWorker(String master, int cores, Path work) throws IOException {
        String arguments = "--host " + Sessions.LOOPBACK + " --webui-port 0 --memory 1g --cores " + cores;
        List<String> all = new ArrayList<>(List.of(arguments.split(" ", -1)));
        all.addAll(List.of("--work-dir", work.toString(), master));
        return start(System.getProperty("java.class.path"), Daemon.class.getName(), all);
    }

    /** What the script spark-submit runs. */
    Process submit(String... arguments) throws IOException {
        return start(sparkJars.toString(), "org.apache.spark.deploy.SparkSubmit", List.of(arguments));
    }

    private Process start(String classPath, String mainClass, List<String> arguments) throws IOException {
        List<String> command = new ArrayList<>(
                List.of(System.getProperty("java.home") + "/bin/java", "-Xmx1g", "-Djava.io.tmpdir=" + home));
        command.addAll(FLAGS);
        command.addAll(List.of(JavaModuleOptions.defaultModuleOptionArray()));
        command.addAll(List.of("-Dspark.master.rest.enabled=false", "-cp", classPath, mainClass));
        command.addAll(arguments);
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(home.toFile())
                .redirectError(
                        ProcessBuilder.Redirect.appendTo(home.resolve("log").toFile()));
        builder.environment().put("SPARK_HOME", home.toString());
        builder.environment().put("SPARK_DIST_CLASSPATH", sparkJars.toString());
        builder.environment().put("SPARK_SCALA_VERSION", "2.13");
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        // A master and a worker cannot be without their web pages; this keeps those on loopback.
        builder.environment().put("SPARK_LOCAL_IP", Sessions.LOOPBACK);
        started.add(builder.start());
        return started.getLast();
    }

    /** What the processes have written to standard error. */
    String log() {
        try {
            return Files.readString(home.resolve("log"));
        } catch (IOException failure) {
            return failure.toString();
        }
    }

    /** Sends SIGKILL to a process and its children. */
    static void kill(Process process) {
        List<ProcessHandle> children = process.descendants().toList();
        process.destroyForcibly();
        children.forEach(ProcessHandle::destroyForcibly);
        process.onExit().join();
    }

    @Override
    public void close() {
        started.forEach(Installation::kill);
    }

    /** A worker, or without arguments a master. It ends with its standard input, and so also if the test's JVM is killed. */
    static final class Daemon {
        private Daemon() {}

        public static void main(String[] arguments) {
            Thread.ofPlatform().start(() -> {
                try {
                    System.in.readAllBytes();
                } catch (IOException failure) {
                    throw new UncheckedIOException(failure);
                } finally {
                    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
                    Runtime.getRuntime().halt(1);
                }
            });
            if (arguments.length > 0) {
                Worker.main(arguments);
            } else {
                System.out.println(Master.startRpcEnvAndEndpoint(Sessions.LOOPBACK, 0, 0, new SparkConf())
                        ._1()
                        .address()
                        .port());
            }
        }
    }
}
