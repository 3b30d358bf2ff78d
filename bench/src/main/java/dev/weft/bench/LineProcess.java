package dev.weft.bench;

import dev.weft.WeftException;
import java.io.IOException;

/** A contender in a process of its own, which answers each line of a request with one line. */
class LineProcess implements Turns.Timed, AutoCloseable {
    private final Process process;
    private final String name;
    private final String advice;

    /** @param advice what to tell the user if the process cannot start or stops */
    LineProcess(ProcessBuilder builder, String advice) {
        this.name = builder.command().getFirst();
        this.advice = advice;
        try {
            process = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
        } catch (IOException e) {
            throw new WeftException("cannot start " + name + "; " + advice, e);
        }
    }

    final void useThreads(int count) throws IOException {
        ask("threads " + count);
    }

    @Override
    public final double time(double seconds) throws IOException, InterruptedException {
        double median = Double.parseDouble(ask("time " + seconds));
        Host.awaitIdle(process.pid());
        return median;
    }

    final double peakBytes() {
        return Host.peakResidentBytes(process.pid());
    }

    final String ask(String request) throws IOException {
        process.outputWriter().append(request).append('\n').flush();
        String reply = process.inputReader().readLine();
        if (reply == null) {
            throw new WeftException(name + " stopped at '" + request + "'; " + advice);
        }
        return reply;
    }

    @Override
    public void close() throws IOException {
        process.destroy();
    }
}
