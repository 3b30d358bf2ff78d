package dev.weft.cli;

import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.cli.profile.BatchRecorder;
import dev.weft.cli.profile.Curves;
import dev.weft.cli.profile.TrainingPage;
import dev.weft.train.Callback;
import dev.weft.train.Callbacks;
import dev.weft.train.Checkpoint;
import dev.weft.train.Dataset;
import dev.weft.train.Loss;
import dev.weft.train.Network;
import dev.weft.train.Optimizer;
import dev.weft.train.Phase;
import dev.weft.train.ProfilerCallback;
import dev.weft.train.Trainer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

@Command(name = "train", description = "Train or fine-tune an ONNX model.", footer = TrainCommand.EXAMPLE)
@SuppressWarnings("NullAway.Init") // Picocli sets the required options.
final class TrainCommand extends Subcommand {
    static final String EXAMPLE = "  weft train model.onnx --data train.npz --test test.npz --epochs 3 -o trained.onnx";

    private static final int CHECKPOINT_SECONDS = 60;
    private static final int CHECKPOINTS_KEPT = 3;

    @Parameters(paramLabel = "FILE", description = "An .onnx file. The loss applies to its first output.")
    Path file;

    @Option(
            names = "--data",
            required = true,
            paramLabel = "D.npz",
            description = "The examples: an array named as each input, and one named target.")
    Path data;

    @Option(names = "--validation", paramLabel = "V.npz", description = "Examples to evaluate after each epoch.")
    @Nullable
    Path validation;

    @Option(names = "--test", paramLabel = "T.npz", description = "Examples to evaluate at the end.")
    @Nullable
    Path test;

    @Option(
            names = {"-o", "--out"},
            required = true,
            paramLabel = "OUT",
            description = "The .onnx or .weft file to write.")
    Path destination;

    @Option(names = "--loss", paramLabel = "cross-entropy|mse", description = "Default: ${DEFAULT-VALUE}.")
    String lossName = "cross-entropy";

    @Option(names = "--optimizer", paramLabel = "sgd|adam|adamw", description = "Default: ${DEFAULT-VALUE}.")
    String optimizerName = "adam";

    @Option(names = "--lr", paramLabel = "RATE", description = "The learning rate. Default: ${DEFAULT-VALUE}.")
    double learningRate = 1e-3;

    @Option(names = "--momentum", paramLabel = "M", description = "For sgd. Default: 0.")
    double momentum;

    @Option(names = "--weight-decay", paramLabel = "D", description = "Default: 0.01 for adamw, else 0.")
    @Nullable
    Double weightDecay;

    @Option(names = "--epochs", paramLabel = "N", description = "Default: ${DEFAULT-VALUE}.")
    int epochs = 1;

    @Option(names = "--batch", paramLabel = "N", description = "Examples in a step. Default: ${DEFAULT-VALUE}.")
    int batch = 32;

    @Option(names = "--seed", paramLabel = "N", description = "For shuffling and dropout. Default: 0.")
    long seed;

    @Option(names = "--no-shuffle", description = "Take the examples in the file's order.")
    boolean inOrder;

    @Option(names = "--freeze", paramLabel = "GLOB", description = "Leave these weights as they are. Repeatable.")
    List<String> frozen = new ArrayList<>();

    @Option(
            names = "--checkpoint",
            paramLabel = "DIR",
            description = "Save here after each epoch and each minute, and continue from the latest checkpoint.")
    @Nullable
    Path checkpoints;

    @Option(
            names = "--callback",
            paramLabel = "TEXT",
            description = "Callbacks in their text form, such as 'early_stopping { patience: 2 }'. Repeatable.")
    List<String> callbackTexts = new ArrayList<>();

    @Option(names = "--profile", description = "Show the time of each layer and update, on standard error.")
    boolean showsProfile;

    @Option(names = "--trace", paramLabel = "DIR", description = "Trace the run into this directory.")
    @Nullable
    Path traceDirectory;

    @Option(names = "--html", paramLabel = "OUT.html", description = "Write a page with the curves and any profile.")
    @Nullable
    Path page;

    @Mixin
    LoadOptions loadOptions = new LoadOptions();

    private final Curves curves = new Curves();
    private final BatchRecorder batches = new BatchRecorder();
    private @Nullable ProfilerCallback profiler;

    @Override
    public Integer call() {
        requireUsage(epochs >= 1, "--epochs must be at least 1, but is " + epochs);
        requireUsage(batch >= 1, "--batch must be at least 1, but is " + batch);
        requireUsage(
                destination.toString().matches("(?is).*\\.(onnx|weft)"),
                "-o needs a name that ends in .onnx or .weft, but got " + destination);
        requireUsage(
                page == null || page.toString().matches("(?is).*\\.html?"),
                "--html must name a .html file, but is " + page);
        Loss loss = loss();
        Optimizer optimizer;
        List<Callback> callbacks;
        try {
            optimizer = optimizer();
            callbacks = callbacks();
        } catch (WeftException e) {
            throw new ParameterException(commandLine(), Terminal.printable(Terminal.describe(e)), e);
        }
        Options options = loadOptions.toOptions(commandLine());
        // First, since other files may go into the folder that this makes.
        if (traceDirectory != null) {
            Destinations.makeFolder(traceDirectory);
        }
        Destinations.requireWritable(destination);
        if (page != null) {
            Destinations.requireWritable(page);
        }

        Network network = Network.load(file, options).freeze(frozen.toArray(String[]::new));
        Phase phase = Phase.of(Dataset.read(data))
                .withValidation(validation == null ? null : Dataset.read(validation))
                .withEpochs(epochs);
        Dataset testData = test == null ? null : Dataset.read(test);
        try (Trainer trainer = Trainer.builder(network)
                .loss(loss)
                .optimizer(optimizer)
                .batch(batch)
                .seed(seed)
                .shuffle(!inOrder)
                .callbacks(callbacks.toArray(Callback[]::new))
                .options(options)
                .build()) {
            if (testData != null) {
                trainer.check(testData);
            }
            trainer.train(phase);
            // The work is safe before anything else can fail.
            network.save(destination);
            if (testData != null) {
                trainer.test(testData);
            }
        } catch (WeftException failure) {
            reportUpTo(failure);
            throw failure;
        }
        report();
        return 0;
    }

    /** The curves that led to a failure explain it. One before the first step leaves an earlier run's page alone. */
    private void reportUpTo(WeftException failure) {
        try {
            if (!curves.isEmpty()) {
                report();
            }
        } catch (WeftException second) {
            failure.addSuppressed(second);
        }
    }

    private Loss loss() {
        return switch (lossName) {
            case "cross-entropy" -> Loss.crossEntropy();
            case "mse" -> Loss.meanSquaredError();
            default ->
                throw new ParameterException(
                        commandLine(), "--loss has no '" + lossName + "'; it has cross-entropy, mse");
        };
    }

    private Optimizer optimizer() {
        Optimizer optimizer = switch (optimizerName) {
            case "sgd" -> Optimizer.sgd(learningRate, momentum);
            case "adam" -> Optimizer.adam(learningRate);
            case "adamw" -> Optimizer.adamW(learningRate);
            default -> throw new WeftException("--optimizer has no '" + optimizerName + "'; it has sgd, adam, adamw");
        };
        requireUsage(momentum == 0 || optimizerName.equals("sgd"), "--momentum needs --optimizer sgd");
        return weightDecay == null ? optimizer : optimizer.withWeightDecay(weightDecay);
    }

    private List<Callback> callbacks() {
        List<Callback> callbacks = new ArrayList<>();
        if (Bar.onTerminal()) {
            callbacks.add(new TrainingBar(err()));
        }
        callbacks.add(new TrainingLines(out(), err()));
        for (String text : callbackTexts) {
            for (Callback callback : Callbacks.parse(text, line -> err().println(Terminal.printable(line)))) {
                if (callback instanceof ProfilerCallback given && profiler == null) {
                    profiler = given;
                    showsProfile = true;
                } else {
                    callbacks.add(callback);
                }
            }
        }
        if (showsProfile || traceDirectory != null) {
            profiler = profiler == null ? new ProfilerCallback() : profiler;
            profiler = traceDirectory == null ? profiler : profiler.withTrace(traceDirectory);
            profiler = page == null ? profiler : profiler.withSinks(batches);
            callbacks.add(profiler);
        }
        if (page != null) {
            callbacks.add(curves);
        }
        if (checkpoints != null) {
            requireUsage(
                    callbacks.stream().noneMatch(Checkpoint.class::isInstance),
                    "--checkpoint and a checkpoint in --callback exclude each other");
            callbacks.add(new Checkpoint(checkpoints)
                    .withEpochs(1)
                    .withSeconds(CHECKPOINT_SECONDS)
                    .withKeep(CHECKPOINTS_KEPT));
        }
        return callbacks;
    }

    private void report() {
        if (profiler != null && showsProfile) {
            err().println(Terminal.printable(profiler.report().asTable()));
        }
        if (page != null) {
            String title = String.valueOf(file.getFileName());
            TrainingPage.write(page, title, curves, profiler == null ? null : profiler.report(), batches);
        }
    }
}
