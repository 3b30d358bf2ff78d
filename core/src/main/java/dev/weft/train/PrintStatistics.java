package dev.weft.train;

import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;

final class PrintStatistics extends StandardCallback {
    PrintStatistics(Consumer<String> lines) {
        super("print_statistics", Map.of(), 1, lines);
    }

    @Override
    public void onEpochEnd(Training training) {
        print(training);
    }

    @Override
    public void onValidationEnd(Training training) {
        print(training);
    }

    @Override
    public void onTestEnd(Training training) {
        print(training);
    }

    private void print(Training training) {
        ExecutionContext context = training.context();
        StringBuilder line = new StringBuilder(pass(training));
        line.append(String.format(Locale.ROOT, ": objective %.4f", context.objective()));
        context.metrics().forEach((name, value) -> line.append(String.format(Locale.ROOT, ", %s %.4f", name, value)));
        lines.accept(line.toString());
    }
}
