package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.WeftException;
import dev.weft.bench.Worker.Engine;
import dev.weft.bench.WorkerProcess.Turn;
import dev.weft.cli.Table;
import dev.weft.cli.testdata.DataSet;
import dev.weft.cli.testdata.TestFolder;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * Weft against ONNX Runtime as a service uses them: many threads, each with inputs of another length.
 *
 * @param lengths the least and the greatest extent of every input's last axis
 */
record CrowdRace(String name, TestFolder folder, DataSet set, Schedule schedule, int callers, List<Integer> lengths) {
    private static final int CHOICES = 32;

    void run(PrintWriter out) throws IOException, InterruptedException {
        int threads = Collections.max(schedule.threads());
        List<List<RawTensor>> choices = choices();
        try (WorkerProcess weft = new WorkerProcess(Engine.WEFT, folder, threads, schedule);
                WorkerProcess peer = new WorkerProcess(Engine.ONNX_RUNTIME, folder, threads, schedule)) {
            for (WorkerProcess contender : List.of(weft, peer)) {
                contender.load(set);
                contender.gather(choices);
                contender.crowd(callers, schedule.seconds() / 3);
            }
            List<Turn> ours = new ArrayList<>();
            List<Turn> theirs = new ArrayList<>();
            for (int round = 0; round < schedule.rounds(); round++) {
                ours.add(weft.crowd(callers, schedule.sliceSeconds()));
                theirs.add(peer.crowd(callers, schedule.sliceSeconds()));
            }
            Table table = new Table("lrrr").add("", "Weft", "ORT", "Weft/ORT");
            add(table, "calls a second", rate(ours), rate(theirs));
            add(table, "median, ms", millis(ours, 0.5), millis(theirs, 0.5));
            add(table, "99th percentile, ms", millis(ours, 0.99), millis(theirs, 0.99));
            add(table, "peak MiB", weft.peakBytes() / ModelRace.MEBIBYTE, peer.peakBytes() / ModelRace.MEBIBYTE);
            table.add("idle, % of a processor", decimal(100 * weft.idleShare(), 2), decimal(100 * peer.idleShare(), 2));
            out.println();
            out.println(name + ": " + callers + " callers with " + ModelRace.count(threads) + ", lengths "
                    + lengths.getFirst() + " to " + lengths.getLast());
            table.print(out, "  ");
        }
    }

    /** Evenly spaced lengths in a fixed, shuffled order. */
    private List<List<RawTensor>> choices() {
        if (set.inputs().stream().anyMatch(input -> input.rank() == 0 || input.elementCount() == 0)) {
            throw new WeftException(folder.model() + ": --callers needs inputs with a last axis to lengthen");
        }
        List<List<RawTensor>> choices = new ArrayList<>();
        for (long step = 0; step < CHOICES; step++) {
            int length = (int) (lengths.getFirst() + (lengths.getLast() - lengths.getFirst()) * step / (CHOICES - 1));
            choices.add(set.inputs().stream()
                    .map(input -> RawTensor.of("", input).withLength(length))
                    .toList());
        }
        Collections.shuffle(choices, new Random(1));
        return choices;
    }

    private static double rate(List<Turn> turns) {
        return turns.stream().mapToDouble(turn -> turn.runs().size()).sum()
                / turns.stream().mapToDouble(Turn::seconds).sum();
    }

    private static double millis(List<Turn> turns, double quantile) {
        List<Double> runs =
                turns.stream().flatMap(turn -> turn.runs().stream()).sorted().toList();
        return 1e3 * runs.get((int) Math.ceil(quantile * runs.size()) - 1);
    }

    private static void add(Table table, String label, double weft, double peer) {
        table.add(label, decimal(weft, 1), decimal(peer, 1), decimal(weft / peer, 2));
    }
}
