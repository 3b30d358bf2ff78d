package dev.weft.text;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Subgraph;
import java.util.List;

/** Counts how often a model is run. */
final class Runs implements ExecutionObserver {
    private int depth;
    private int count;

    private Runs() {}

    static int toEmbed(Embedder embedder, List<String> texts) {
        Runs runs = new Runs();
        embedder.run(texts, List.of(runs));
        return runs.count;
    }

    @Override
    public Type type() {
        return Type.PROFILE;
    }

    @Override
    public void handleSubgraphBegin(Subgraph subgraph) {
        count += depth++ == 0 ? 1 : 0;
    }

    @Override
    public void handleSubgraphEnd(Subgraph subgraph) {
        depth--;
    }

    @Override
    public void handleJobBegin(Job job) {}

    @Override
    public void handleJobEnd(Job job) {}
}
