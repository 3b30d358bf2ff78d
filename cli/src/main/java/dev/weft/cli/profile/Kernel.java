package dev.weft.cli.profile;

import static java.util.Comparator.comparingDouble;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.weft.profile.DeviceId;
import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.DoubleStream;

/** The calls that share code and argument shapes. Those of a builtin are merged by its name alone. */
record Kernel(List<Row> calls) {
    /** The longest comes first. */
    static List<Kernel> merge(List<Row> calls) {
        return calls.stream().collect(groupingBy(Kernel::identity, LinkedHashMap::new, toList())).values().stream()
                .map(Kernel::new)
                .sorted(comparingDouble(Kernel::microseconds).reversed())
                .toList();
    }

    static List<String> identity(Row call) {
        return call.isKernel() ? List.of(call.text(Row.HASH), call.text(Row.SHAPES)) : List.of(call.text(Row.NAME));
    }

    Row first() {
        return calls.getFirst();
    }

    /** Those of each call, without repeats. */
    List<String> origins() {
        return calls.stream()
                .map(call -> call.text(Row.ORIGINS))
                .filter(origins -> !origins.isEmpty())
                .distinct()
                .toList();
    }

    String label() {
        List<String> origins = origins();
        return origins.isEmpty() ? first().text(Row.NAME) : Labels.of(origins);
    }

    String operators() {
        boolean onHost = first().text(Report.DEVICE).isEmpty()
                || first().text(Report.DEVICE).equals(DeviceId.CPU.toString());
        return first().isKernel() ? first().text(Row.OPERATORS) : onHost ? "(in the VM)" : "(a copy)";
    }

    /** The mean of a ratio and the sum of any other number, over the calls that have it. */
    double merged(String name) {
        DoubleStream values =
                calls.stream().mapToDouble(call -> call.number(name)).filter(Double::isFinite);
        return (first().metrics().get(name) instanceof Metric.Ratio ? values.average() : values.reduce(Double::sum))
                .orElse(Double.NaN);
    }

    double microseconds() {
        return merged(Row.DURATION);
    }

    double gigaflopsPerSecond() {
        return merged(Row.FLOPS) / microseconds() / 1e3;
    }

    double gigabytesPerSecond() {
        return merged(Row.BYTES) / microseconds() / 1e3;
    }

    double rooflineShare() {
        return merged(Row.ROOFLINE) / microseconds();
    }

    double lostMicroseconds() {
        return Math.max(0, microseconds() - merged(Row.ROOFLINE));
    }
}
