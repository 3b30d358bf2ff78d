package dev.weft.cli.profile;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.train.Callback;
import dev.weft.train.Checkpoint;
import dev.weft.train.Dataset;
import dev.weft.train.Layer;
import dev.weft.train.Loss;
import dev.weft.train.Network;
import dev.weft.train.Optimizer;
import dev.weft.train.Phase;
import dev.weft.train.ProfilerCallback;
import dev.weft.train.Trainer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrainingPageTest {
    private static final String SCRIPT = """
            const errors = [];
            window.addEventListener("error", event => errors.push(event.message), true);
            window.addEventListener("load", () => {
              const all = selector => [...document.querySelectorAll(selector)];
              const texts = selector => all(selector).map(node => node.textContent).join("|");
              const heights = plot => all(`#plots section:nth-child(${plot}) .training circle`).map(c => c.cy.baseVal.value);
              const notes = {
                title: texts("h1"), plots: texts("#plots h2"), figures: texts("dt"),
                curves: all("#plots section:first-child polyline").map(line => line.points.length),
                falls: heights(1)[0] < heights(1).at(-1), rises: heights(2)[0] > heights(2).at(-1),
                lanes: texts("#timeline .lane > text"), slices: texts("#timeline title"),
                kernels: all("#timeline .lane:last-child rect").length > 0,
                regions: texts("#regions td:first-child"), injected: all("img").length,
                broken: /NaN|undefined|Infinity/.test(document.querySelector("main").innerHTML), errors: errors.join()};
              for (const [name, value] of Object.entries(notes)) {
                document.body.appendChild(document.createElement("i")).dataset.note = `${name}=${encodeURIComponent(value)}`;
              }
            });
            """;
    private static final String MARKUP = "</script><img src=x>";

    private static void train(int epochs, Callback... callbacks) {
        float[] x = new float[150];
        long[] labels = new long[x.length];
        for (int at = 0; at < x.length; at++) {
            labels[at] = at % 2;
            x[at] = (float) Math.sin(at) + labels[at];
        }
        Dataset data = Dataset.of(Map.of("x", Tensor.of(x, x.length, 1), "target", Tensor.of(labels)));
        Network network = Network.of(
                1, "x", DataType.FLOAT32, new long[] {1}, Layer.dense(2).named(MARKUP));
        try (Trainer trainer = Trainer.builder(network)
                .loss(Loss.crossEntropy())
                .optimizer(Optimizer.sgd(0.01))
                .batch(1)
                .callbacks(callbacks)
                .build()) {
            trainer.train(Phase.of(data).withValidation(data).withEpochs(epochs));
            trainer.test(data);
        }
    }

    @Test
    void plotsLossAndAccuracyAndShowsTheProfile(@TempDir Path folder) throws IOException, InterruptedException {
        Curves curves = new Curves();
        BatchRecorder batches = new BatchRecorder();
        ProfilerCallback profiler = new ProfilerCallback().withSinks(batches);
        train(3, curves, profiler);
        Path page = folder.resolve("page.html");
        TrainingPage.write(page, MARKUP, curves, profiler.report(), batches);

        Map<String, String> notes = Browser.visit(page, SCRIPT);
        assertThat(notes)
                .containsEntry("errors", "")
                .containsEntry("title", MARKUP)
                .containsEntry("injected", "0")
                .containsEntry("broken", "false")
                .containsEntry("plots", "loss|accuracy")
                .containsEntry("figures", "testing loss|testing accuracy")
                .containsEntry("curves", "225,3,3,1")
                .containsEntry("falls", "true")
                .containsEntry("rises", "true")
                .containsEntry("lanes", "batch|pass|layer|kernels")
                .containsEntry("kernels", "true");
        assertThat(notes.get("regions")).contains("epoch 2", "bw " + MARKUP);
        assertThat(notes.get("slices")).contains("backward", "fw " + MARKUP);
    }

    @Test
    void aRestartedRunHasTheWholeCurves(@TempDir Path folder) {
        Curves unbroken = new Curves();
        train(3, unbroken);
        Callback checkpoint = new Checkpoint(folder).withEpochs(1);
        train(2, new Curves(), checkpoint);
        Curves resumed = new Curves();
        train(3, resumed, checkpoint.copy());
        assertThat(resumed.batches).isEqualTo(unbroken.batches);
        assertThat(resumed.passes).isEqualTo(unbroken.passes);
    }
}
