package dev.weft.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Options;
import dev.weft.train.Callback;
import dev.weft.train.Dataset;
import dev.weft.train.Loss;
import dev.weft.train.Optimizer;
import dev.weft.train.Phase;
import dev.weft.train.Trainer;
import dev.weft.train.Training;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** The main class of Weft's JVM in a {@link TrainingRace}. It prints its first losses, then answers {@code time}. */
final class TrainingWorker {
    /** All but the first loss depend on the gradients and the updates before. */
    private static final int CHECKED_STEPS = 4;

    /** Times each step from the end of the one before, so that fetching the batch counts. */
    private static final class Clock extends Callback {
        final List<Double> seconds = new ArrayList<>();
        final List<Double> losses = new ArrayList<>();
        private long last;

        void restart() {
            seconds.clear();
            losses.clear();
            last = System.nanoTime();
        }

        @Override
        public void onBatchEnd(Training training) {
            long now = System.nanoTime();
            seconds.add((double) (now - last) / 1e9);
            losses.add(training.context().batchObjective());
            last = now;
        }
    }

    private TrainingWorker() {}

    /** The arguments are the job, MiniLM's file, the threads and the target. */
    static void main(String[] arguments) throws IOException {
        TrainingJob job = TrainingJob.valueOf(arguments[0]);
        Options options =
                Options.defaults().withThreads(Integer.parseInt(arguments[2])).withTarget(arguments[3]);
        Phase phase = Phase.of(Dataset.of(job.data()));
        Clock clock = new Clock();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try (Trainer trainer = Trainer.builder(job.network(Path.of(arguments[1]), options))
                .loss(Loss.crossEntropy())
                .optimizer(Optimizer.adam(job.learningRate))
                .batch(job.batch)
                .shuffle(false)
                .callbacks(clock)
                .options(options)
                .build()) {
            for (String request = requests.readLine(); request != null; request = requests.readLine()) {
                clock.restart();
                if (request.equals("train")) {
                    trainer.train(phase.withBatches(CHECKED_STEPS));
                    System.out.println(
                            clock.losses.stream().map(String::valueOf).collect(Collectors.joining(" ")));
                } else {
                    trainer.train(phase.withSeconds(Double.parseDouble(request.substring("time ".length()))));
                    System.out.println(new Samples(clock.seconds).median());
                }
            }
        }
    }
}
