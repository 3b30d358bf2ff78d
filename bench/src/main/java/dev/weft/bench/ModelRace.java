package dev.weft.bench;

import dev.weft.WeftException;
import dev.weft.bench.Worker.Engine;
import dev.weft.cli.Samples;
import dev.weft.cli.Table;
import dev.weft.cli.testdata.DataSet;
import dev.weft.cli.testdata.TestFolder;
import dev.weft.runtime.PeakRate;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Weft against ONNX Runtime on one model. */
final class ModelRace {
    static final double MEBIBYTE = 1 << 20;
    private static final double WARM_UP_SHARE = 1.0 / 3;
    /** The limit drifts with the machine's clock and load, so it is measured again between rounds. */
    private static final int ROUNDS_PER_LIMIT = 4;

    /** Seconds per run, and the FMA limit in FLOP/s while they were measured. */
    private record Row(double weft, double peer, double limit) {}

    private final String name;
    private final TestFolder folder;
    private final Map<Integer, DataSet> sets = new LinkedHashMap<>();
    private final DataSet firstSet;
    private final Schedule schedule;
    private final Table times = new Table("rrlrrrrrr")
            .add("threads", "set", "input", "Weft ms", "ORT ms", "ORT/Weft", "GFLOP/s", "limit", "share");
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
        try (WorkerProcess weft = new WorkerProcess(Engine.WEFT, folder, threads, schedule.target());
                WorkerProcess peer = new WorkerProcess(Engine.ONNX_RUNTIME, folder, threads, schedule.target())) {
            String target = weft.load(firstSet).detail();
            String version = peer.load(firstSet).detail();
            List<Double> ratios = new ArrayList<>();
            for (Map.Entry<Integer, DataSet> entry : sets.entrySet()) {
                progress.println(name + ": set " + entry.getKey() + " with " + count(threads));
                DataSet set = entry.getValue();
                long operations = weft.select(set);
                peer.select(set);
                Row row = raceRow(weft, peer, target, threads);
                double rate = (double) operations / row.weft();
                ratios.add(row.peer() / row.weft());
                standings.add(name, threads, entry.getKey(), row.weft(), row.peer());
                times.add(
                        Integer.toString(threads),
                        entry.getKey().toString(),
                        set.inputs().isEmpty()
                                ? "none"
                                : set.inputs().getFirst().toString(),
                        decimal(1e3 * row.weft(), 2),
                        decimal(1e3 * row.peer(), 2),
                        decimal(ratios.getLast(), 2),
                        decimal(rate / 1e9, 1),
                        decimal(row.limit() / 1e9, 1),
                        decimal(100 * rate / row.limit(), 0) + "%");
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

    private Row raceRow(WorkerProcess weft, WorkerProcess peer, String target, int threads)
            throws InterruptedException {
        weft.time(WARM_UP_SHARE * schedule.seconds());
        peer.time(WARM_UP_SHARE * schedule.seconds());
        List<Double> weftSlices = new ArrayList<>();
        List<Double> peerSlices = new ArrayList<>();
        List<Double> limits = new ArrayList<>();
        for (int round = 0; round < schedule.rounds(); round++) {
            if (round % ROUNDS_PER_LIMIT == 0) {
                limits.add(PeakRate.measure(target, threads));
                // Lets this JVM's own workers stop spinning.
                Thread.sleep(20);
            }
            // Strict turns: each slice finds the caches as the other contender left them.
            weftSlices.add(weft.time(schedule.sliceSeconds()));
            peerSlices.add(peer.time(schedule.sliceSeconds()));
        }
        return new Row(
                new Samples(weftSlices).median(), new Samples(peerSlices).median(), new Samples(limits).median());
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
