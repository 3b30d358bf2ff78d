package dev.weft.bench;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.bench.Worker.Engine;
import dev.weft.bench.WorkerProcess.FirstAnswer;
import dev.weft.cli.testdata.DataSet;
import dev.weft.cli.testdata.TestFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** The first answer in a fresh JVM: Weft's from the ONNX file and from its own, against ONNX Runtime's. */
record StartRace(TestFolder folder, DataSet set, Schedule schedule, Costs costs) {
    @FunctionalInterface
    interface Costs {
        void add(String label, double weft, double peer);
    }

    private record Entrant(Engine engine, Path file, List<String> flags, List<FirstAnswer> answers) {
        Entrant(Engine engine, Path file, List<String> flags) {
            this(engine, file, flags, new ArrayList<>());
        }

        double median(ToDoubleFunction<FirstAnswer> figure) {
            return new Samples(answers.stream().mapToDouble(figure).boxed().toList()).median();
        }

        double millis() {
            return 1e3 * median(FirstAnswer::seconds);
        }

        double mebibytes() {
            return median(FirstAnswer::peakBytes) / ModelRace.MEBIBYTE;
        }
    }

    void run() throws IOException, InterruptedException {
        Path scratch = Files.createTempDirectory("weft-race");
        try {
            Path saved = scratch.resolve("model.weft");
            List<Entrant> entrants = new ArrayList<>(List.of(
                    new Entrant(Engine.ONNX_RUNTIME, folder.model(), List.of()),
                    new Entrant(Engine.WEFT, folder.model(), List.of())));
            // Untimed: it reads the file into the system's cache, and lets Weft say why if it cannot load it.
            answer(entrants.getLast());
            if (save(saved)) {
                entrants.add(new Entrant(Engine.WEFT, saved, List.of()));
            }
            race(entrants, "with " + ModelRace.count(threads()));
            if (schedule.cached()) {
                List<Entrant> trained = new ArrayList<>();
                for (Entrant entrant : entrants) {
                    trained.add(trained(entrant, scratch.resolve(trained.size() + ".aot")));
                }
                race(trained, "with an AOT cache");
            }
        } finally {
            try (Stream<Path> files = Files.list(scratch)) {
                for (Path file : files.toList()) {
                    Files.delete(file);
                }
            }
            Files.delete(scratch);
        }
    }

    private int threads() {
        return Collections.max(schedule.threads());
    }

    /** False for a model that is compiled for each set of sizes. */
    private boolean save(Path file) {
        try (Model model = Weft.load(folder.model(), Options.defaults().withTarget(schedule.target()))) {
            try {
                model.executable().saveToFile(file);
                return true;
            } catch (WeftException _) {
                return false;
            }
        }
    }

    /** The entrant with a cache of its own first answer, as an application would train one. */
    private Entrant trained(Entrant entrant, Path cache) throws IOException, InterruptedException {
        // The JVM that assembles the cache writes to standard output, which by then nobody reads.
        answer(new Entrant(entrant.engine, entrant.file, List.of("-XX:AOTCacheOutput=" + cache)));
        if (!Files.exists(cache)) {
            throw new WeftException("the JVM made no AOT cache; it needs a class path of jars alone");
        }
        // With this mode a cache that does not fit stops the JVM, where otherwise it would be ignored.
        return new Entrant(entrant.engine, entrant.file, List.of("-XX:AOTMode=on", "-XX:AOTCache=" + cache));
    }

    /** The entrants are the peer, Weft on the same file, and maybe Weft on its own. */
    private void race(List<Entrant> entrants, String how) throws IOException, InterruptedException {
        for (int start = 0; start < schedule.starts(); start++) {
            for (Entrant entrant : entrants) {
                entrant.answers.add(answer(entrant));
            }
        }
        Entrant peer = entrants.getFirst();
        Entrant weft = entrants.get(1);
        Entrant saved = entrants.size() > 2 ? entrants.getLast() : null;
        costs.add("first answer " + how + ", ms", weft.millis(), peer.millis());
        costs.add(
                "  without loading ORT's library", weft.millis(), 1e3 * peer.median(FirstAnswer::secondsAfterLibrary));
        costs.add("  from .weft", saved == null ? Double.NaN : saved.millis(), peer.millis());
        costs.add("peak MiB at that answer", weft.mebibytes(), peer.mebibytes());
        costs.add("  from .weft", saved == null ? Double.NaN : saved.mebibytes(), peer.mebibytes());
    }

    private FirstAnswer answer(Entrant entrant) throws IOException, InterruptedException {
        try (WorkerProcess worker =
                new WorkerProcess(entrant.engine, folder, entrant.file, threads(), schedule, entrant.flags)) {
            return worker.load(set);
        }
    }
}
