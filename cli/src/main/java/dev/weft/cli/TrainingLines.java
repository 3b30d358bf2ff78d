package dev.weft.cli;

import dev.weft.train.Callback;
import dev.weft.train.ExecutionContext;
import dev.weft.train.Mode;
import dev.weft.train.Training;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Prints one line for each epoch with its validation, and one for each measure of the test. */
final class TrainingLines extends Callback {
    private final PrintWriter out;
    private final PrintWriter err;
    private long beganAtNanos = System.nanoTime();

    TrainingLines(PrintWriter out, PrintWriter err) {
        this.out = out;
        this.err = err;
    }

    @Override
    public String name() {
        return "lines";
    }

    @Override
    public void onSetupEnd(Training training) {
        ExecutionContext context = training.context(Mode.TRAINING);
        if (context.step() > 0) {
            err.println("weft: continuing from the checkpoint after step " + context.step());
        }
    }

    @Override
    public void onEpochBegin(Training training) {
        beganAtNanos = System.nanoTime();
    }

    @Override
    public void onEpochEnd(Training training) {
        if (!training.hasValidation()) {
            printEpoch(training, "");
        }
    }

    @Override
    public void onValidationEnd(Training training) {
        printEpoch(training, ", validation " + String.join(" ", measures(training.context())));
    }

    @Override
    public void onTestEnd(Training training) {
        measures(training.context()).forEach(measure -> out.println("test " + measure));
    }

    private void printEpoch(Training training, String validation) {
        ExecutionContext context = training.context(Mode.TRAINING);
        out.printf(
                Locale.ROOT,
                "epoch %d: %s%s, %.1f s%n",
                context.epoch(),
                String.join(" ", measures(context)),
                validation,
                (System.nanoTime() - beganAtNanos) / 1e9);
    }

    private static List<String> measures(ExecutionContext context) {
        List<String> measures = new ArrayList<>(List.of(measure("loss", context.objective())));
        context.metrics().forEach((name, value) -> measures.add(measure(name, value)));
        return measures;
    }

    private static String measure(String name, double value) {
        // Four decimals would hide a small loss.
        return String.format(
                Locale.ROOT, value > 0 && value < 1e-3 && name.equals("loss") ? "%s %.3e" : "%s %.4f", name, value);
    }
}
