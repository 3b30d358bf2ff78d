package dev.weft.bench;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.bench.Standings.Row;
import dev.weft.bench.Worker.Engine;
import dev.weft.cli.Table;
import dev.weft.cli.testdata.DataSet;
import dev.weft.cli.testdata.TestFolder;
import dev.weft.profile.Metric;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Weft against ONNX Runtime on one model. */
final class ModelRace {
    static final double MEBIBYTE = 1 << 20;
    private static final double WARM_UP_SHARE = 1.0 / 3;

    /** Seconds per run. */
    private record Medians(double weft, double peer) {}

    private final String name;
    private final TestFolder folder;
    private final Map<Integer, DataSet> sets = new LinkedHashMap<>();
    private final DataSet firstSet;
    private final Schedule schedule;
    private final Table times = new Table("rrlrrrrr")
            .add("threads", "set", "input", "Weft ms", "ORT ms", "ORT/Weft", "GFLOP/s", "roofline");
    private final Table costs = new Table("lrrrr").add("", "Weft", "ORT", "ORT/Weft", "Weft/ORT");

    /** No set numbers means all sets. */
    ModelRace(Path path, List<Integer> setNumbers, Schedule schedule) {
        this.name = TestFolder.nameOf(path);
        this.folder = TestFolder.open(path);
        this.schedule = schedule;
        for (int number : setNumbers.isEmpty() ? folder.sets().keySet() : setNumbers) {
            Path set = folder.sets().get(number);
            if (set == null) {
                throw new WeftException(path + " has no set " + number + "; it has "
                        + folder.sets().keySet());
            }
            sets.put(number, DataSet.read(set));
        }
        this.firstSet = sets.values().iterator().next();
    }

    ObserverRace ofObservers() {
        return new ObserverRace(folder.model(), sets, schedule);
    }

    CrowdRace ofCallers(int callers, List<Integer> lengths) {
        return new CrowdRace(name, folder, firstSet, schedule, callers, lengths);
    }

    String name() {
        return name;
    }

    void run(PrintWriter out, PrintWriter progress, Standings standings) throws IOException, InterruptedException {
        if (schedule.starts() > 0) {
            progress.println(name + ": first answers");
            new StartRace(folder, firstSet, schedule, this::addCost).run();
        }
        String contenders = "";
        for (int threads : schedule.threads()) {
            contenders = raceRows(threads, progress, standings);
        }
        out.println();
        out.println(name + ": " + contenders);
        times.print(out, "  ");
        out.println();
        costs.print(out, "  ");
    }

    /** Returns who took part. */
    private String raceRows(int threads, PrintWriter progress, Standings standings)
            throws IOException, InterruptedException {
        Map<Integer, Double> leastSeconds = leastSeconds(threads);
        try (WorkerProcess weft = new WorkerProcess(Engine.WEFT, folder, threads, schedule);
                WorkerProcess peer = new WorkerProcess(Engine.ONNX_RUNTIME, folder, threads, schedule)) {
            String target = weft.load(firstSet).detail();
            String version = peer.load(firstSet).detail();
            List<Double> ratios = new ArrayList<>();
            for (Map.Entry<Integer, DataSet> entry : sets.entrySet()) {
                progress.println(name + ": set " + entry.getKey() + " with " + count(threads));
                DataSet set = entry.getValue();
                long operations = weft.select(set);
                peer.select(set);
                Medians medians = raceRow(weft, peer);
                Row row = new Row(
                        name,
                        threads,
                        entry.getKey(),
                        set.inputs().isEmpty()
                                ? "none"
                                : set.inputs().getFirst().toString(),
                        medians.weft(),
                        medians.peer(),
                        leastSeconds.getOrDefault(entry.getKey(), Double.NaN));
                ratios.add(row.ratio());
                standings.add(row);
                times.add(
                        Integer.toString(threads),
                        entry.getKey().toString(),
                        row.input(),
                        decimal(1e3 * row.weft(), 2),
                        decimal(1e3 * row.peer(), 2),
                        decimal(row.ratio(), 2),
                        decimal((double) operations / row.weft() / 1e9, 1),
                        row.rooflineShare());
            }
            String mean = decimal(new Samples(ratios).geometricMean(), 2);
            times.add(Integer.toString(threads), "", "geometric mean", "", "", mean);
            addCost(
                    "peak MiB after the rows with " + count(threads),
                    weft.peakBytes() / MEBIBYTE,
                    peer.peakBytes() / MEBIBYTE);
            return "Weft on " + target + " against ONNX Runtime (ORT) " + version;
        }
    }

    /** What the roofline allows the kernels of each set. Found in this JVM, to leave the contender's memory alone. */
    private Map<Integer, Double> leastSeconds(int threads) {
        Map<Integer, Double> least = new HashMap<>();
        try (Model model = Weft.load(
                folder.model(), Options.defaults().withThreads(threads).withTarget(schedule.target()))) {
            sets.forEach((number, set) -> {
                for (Map<String, Metric> call :
                        model.profile(set.inputsOf(model)).calls()) {
                    if (call.get("Roofline (us)") instanceof Metric.Duration(double microseconds)) {
                        least.merge(number, microseconds / 1e6, Double::sum);
                    }
                }
            });
        }
        return least;
    }

    private Medians raceRow(WorkerProcess weft, WorkerProcess peer) throws InterruptedException {
        weft.time(WARM_UP_SHARE * schedule.seconds());
        peer.time(WARM_UP_SHARE * schedule.seconds());
        List<Double> weftSlices = new ArrayList<>();
        List<Double> peerSlices = new ArrayList<>();
        for (int round = 0; round < schedule.rounds(); round++) {
            // Strict turns: each slice finds the caches as the other contender left them.
            weftSlices.add(weft.time(schedule.sliceSeconds()));
            peerSlices.add(peer.time(schedule.sliceSeconds()));
        }
        return new Medians(new Samples(weftSlices).median(), new Samples(peerSlices).median());
    }

    private void addCost(String label, double weft, double peer) {
        costs.add(label, decimal(weft, 0), decimal(peer, 0), decimal(peer / weft, 2), decimal(weft / peer, 2));
    }

    static String count(int threads) {
        return threads + (threads == 1 ? " thread" : " threads");
    }

    static String decimal(double value, int places) {
        return Double.isNaN(value) ? "-" : String.format(Locale.ROOT, "%." + places + "f", value);
    }
}
