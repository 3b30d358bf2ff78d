package dev.weft.system.service;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.RunStoppedException;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;

/** A child that closes models under threads that run them, and in the end exits under them. */
public final class Closer {
    static final int STATUS = 7;

    private static final int LAYERS = 4;
    private static final Map<String, Tensor> ENDLESS = LongRuns.SUM_OF_FIXED_SIZE.longInputs();

    private final List<Model> models = new ArrayList<>();
    private final List<Thread> callers = new ArrayList<>();
    private final CountDownLatch running = new CountDownLatch(8);
    private volatile boolean closing;

    /** Takes a target, how many times to close first, and whether a shutdown hook closes the models at the exit. */
    public static void main(String[] arguments) throws InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((_, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        Options options = Options.defaults().withTarget(arguments[0]);
        for (int round = 0; round < Integer.parseInt(arguments[1]); round++) {
            Closer service = new Closer(options);
            Thread.sleep(round % 5);
            service.closeFromThreeThreads();
        }
        Closer last = new Closer(options);
        if (Boolean.parseBoolean(arguments[2])) {
            Runtime.getRuntime().addShutdownHook(new Thread(last::close));
        }
        System.exit(STATUS);
    }

    /** Returns when every caller has had an answer. They are in kernels, in a loop, compiling, and in one long tile. */
    private Closer(Options options) throws InterruptedException {
        Model layers = Weft.load(Models.layers(LAYERS), options);
        Model loop = Weft.load(Models.loop(), options);
        Model squares = Models.compile(Models.SQUARES, options);
        Model endless = LongRuns.SUM_OF_FIXED_SIZE.load(options);
        models.addAll(List.of(layers, loop, squares, endless));
        AtomicInteger length = new AtomicInteger();
        for (Thread.Builder kind : List.of(Thread.ofPlatform(), Thread.ofVirtual())) {
            keepCalling(kind, call -> Models.checkLayers(layers, LAYERS, 1 + call * 7 % 64));
            keepCalling(kind, _ -> Models.checkLoop(loop, 100));
            keepCalling(kind, _ -> Models.checkSquares(squares, length.incrementAndGet()));
            keepCalling(kind, _ -> {
                try {
                    throw new AssertionError("not stopped: " + endless.run(ENDLESS, Duration.ofMillis(10)));
                } catch (RunStoppedException expected) {
                    // Closing would otherwise wait for ever.
                }
            });
        }
        running.await();
    }

    private void keepCalling(Thread.Builder kind, IntConsumer call) {
        callers.add(kind.start(() -> {
            try {
                call.accept(0);
                running.countDown();
                for (int number = 1; ; number++) {
                    call.accept(number);
                }
            } catch (WeftException refused) {
                if (!closing || !refused.getMessage().contains("after close")) {
                    throw refused;
                }
            }
        }));
    }

    private void closeFromThreeThreads() throws InterruptedException {
        callers.add(Thread.ofVirtual().start(this::close));
        callers.add(Thread.ofPlatform().start(() -> {
            Thread.currentThread().interrupt();
            close();
            if (!Thread.interrupted()) {
                throw new AssertionError("closing lost an interrupt");
            }
        }));
        close();
        close();
        for (Thread caller : callers) {
            caller.join();
        }
    }

    private void close() {
        closing = true;
        models.forEach(Model::close);
    }
}
