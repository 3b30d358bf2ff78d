package dev.weft.system.service;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.RunStoppedException;
import dev.weft.Weft;
import dev.weft.tensor.Tensor;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A child with thousands of virtual threads in its models at once. */
public final class Crowd {
    static final int THREADS = 4000;

    private static final int LAYERS = 3;

    private Crowd() {}

    public static void main(String[] arguments) throws Exception {
        try (ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
            answerAll(virtual);
            for (LongRuns kind : List.of(LongRuns.LOOP, LongRuns.CONVOLUTION, LongRuns.SUM_OF_FIXED_SIZE)) {
                sleepBeside(virtual, kind);
            }
        }
        System.out.println(
                "platform threads=" + ManagementFactory.getThreadMXBean().getPeakThreadCount());
    }

    /** The limit has room for the runs of a few dozen threads, so it refuses them if more have memory at once. */
    private static void answerAll(ExecutorService virtual) throws Exception {
        try (Model layers = Weft.load(Models.layers(LAYERS), Options.defaults().withMemoryLimit(8 << 20));
                Model loop = Weft.load(Models.loop());
                Model squares = Models.compile(Models.SQUARES, Options.defaults())) {
            CountDownLatch ready = new CountDownLatch(THREADS);
            List<Callable<Integer>> calls = new ArrayList<>();
            for (int thread = 0; thread < THREADS; thread++) {
                int number = thread;
                calls.add(() -> {
                    ready.countDown();
                    ready.await();
                    Models.checkLayers(layers, LAYERS, 1 + number % 32);
                    Models.checkLoop(loop, number % 9);
                    Models.checkSquares(squares, 1 + number % 20);
                    return 1;
                });
            }
            int answers = 0;
            for (Future<Integer> answer : virtual.invokeAll(calls)) {
                answers += answer.get();
            }
            System.out.println("answers=" + answers);
            System.out.println("compilations=" + squares.compilations());
        }
    }

    /** While far more long runs than carriers go on, other virtual threads must still wake, and time out, in time. */
    private static void sleepBeside(ExecutorService virtual, LongRuns kind) throws Exception {
        try (Model model = kind.load(Options.defaults())) {
            Map<String, Tensor> inputs = kind.longInputs();
            List<Future<?>> runs = new ArrayList<>();
            for (int thread = 0; thread < 200; thread++) {
                runs.add(virtual.submit(() -> model.run(inputs)));
            }
            Thread.sleep(200);
            System.out.println("waking beside " + kind + "="
                    + medianMillis(virtual, () -> {
                        Thread.sleep(1);
                        return true;
                    }));
            System.out.println("timing out behind " + kind + "="
                    + medianMillis(virtual, () -> {
                        try {
                            throw new AssertionError("not stopped: " + model.run(inputs, Duration.ofMillis(1)));
                        } catch (RunStoppedException stopped) {
                            return true;
                        }
                    }));
            runs.reversed().forEach(run -> run.cancel(true));
        }
    }

    private static double medianMillis(ExecutorService virtual, Callable<Boolean> task) throws Exception {
        double[] millis = new double[5];
        for (int attempt = 0; attempt < millis.length; attempt++) {
            long start = System.nanoTime();
            virtual.submit(task).get();
            millis[attempt] = (System.nanoTime() - start) / 1e6;
        }
        return Stopper.median(millis);
    }
}
