package dev.weft.profile;

import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.LongSummaryStatistics;

/** Writes {@code trace.table.md}: a block for each run of a subgraph, with a row for each of its jobs. */
final class TraceTable {
    private static final String RUN_HEADER = """
            | latency(us) | rss_min(kb) | rss_max(kb) | page_reclaims_min | page_reclaims_max |
            | ----------- | ------- | ------- | ----------------- | ----------------- |
            """;
    private static final String JOB_HEADER = """

            ## Op
            | Op name | backend | latency(us) | latency(%) | rss_min(kb) | rss_max(kb) | page_reclaims_min \
            | page_reclaims_max |
            | ------- | ------- | ----------- | ----------- | ------- | ------- | ----------------- \
            | ----------------- |
            """;

    private TraceTable() {}

    static void write(List<Recording> recordings, long droppedEvents, OutputStream out) throws IOException {
        Writer text = new OutputStreamWriter(out, StandardCharsets.UTF_8);
        if (droppedEvents > 0) {
            text.write("Dropped events: " + droppedEvents + "\n\n");
        }
        for (Recording recording : recordings) {
            // Links each run to its first job, and each job to the next of its run.
            int[] next = new int[recording.calls];
            Arrays.fill(next, Recording.NO_CALL);
            for (int call = recording.calls - 1; call >= 0; call--) {
                int run = recording.runs[call];
                if (run != Recording.NO_CALL) {
                    next[call] = next[run];
                    next[run] = call;
                }
            }
            int count = 0;
            for (int call = 0; call < recording.calls; call++) {
                if (recording.sites[call].kind == Site.Kind.SUBGRAPH) {
                    writeRun(recording, call, count++, next, text);
                }
            }
        }
        text.flush();
    }

    private static void writeRun(Recording recording, int run, int count, int[] next, Writer text) throws IOException {
        Site subgraph = recording.sites[run];
        long latency = recording.durationNanos(run) / 1000;
        Extremes whole = new Extremes().add(recording, run);
        for (int job = next[run]; job != Recording.NO_CALL; job = next[job]) {
            whole.add(recording, job);
        }
        text.write("# Session: " + subgraph.session + ", Subgraph: " + subgraph.subgraph + ", Running count: " + count
                + "\n" + RUN_HEADER + "| " + latency + whole.cells() + JOB_HEADER);
        for (int job = next[run]; job != Recording.NO_CALL; job = next[job]) {
            Site site = recording.sites[job];
            long own = recording.durationNanos(job) / 1000;
            long millionths = latency == 0 ? 0 : Math.round(1e8 * own / latency);
            text.write("| $" + site.subgraph + " subgraph @" + site.index + " " + escape(site.name) + " | "
                    + escape(site.place) + " | " + own + " | " + BigDecimal.valueOf(millionths, 6)
                    + new Extremes().add(recording, job).cells());
        }
        text.write('\n');
    }

    /** Keeps a name in its cell, and from being read as markup. */
    private static String escape(String name) {
        StringBuilder escaped = new StringBuilder();
        for (int i = 0; i < name.length(); i++) {
            char c = name.charAt(i);
            if (c == '<' || c == '&' || Character.isISOControl(c)) {
                escaped.append("&#").append((int) c).append(';');
                continue;
            }
            // An underscore that follows a letter or a digit cannot open emphasis.
            boolean opens = c == '_' && (i == 0 || !Character.isLetterOrDigit(name.charAt(i - 1)));
            if (opens || "|\\`*[]~$".indexOf(c) >= 0) {
                escaped.append('\\');
            }
            escaped.append(c);
        }
        return escaped.toString();
    }

    /** The least and the greatest sample of each counter at the ends of some calls. */
    private static final class Extremes {
        private final LongSummaryStatistics[] counters = {new LongSummaryStatistics(), new LongSummaryStatistics()};

        Extremes add(Recording recording, int call) {
            for (int counter = 0; counter < counters.length; counter++) {
                for (int event : new int[] {call, ~call}) {
                    long value = recording.sample(event, counter);
                    if (value != Recording.NO_SAMPLE) {
                        counters[counter].accept(value);
                    }
                }
            }
            return this;
        }

        String cells() {
            StringBuilder cells = new StringBuilder();
            for (LongSummaryStatistics counter : counters) {
                cells.append(
                        counter.getCount() == 0 ? " | 0 | 0" : " | " + counter.getMin() + " | " + counter.getMax());
            }
            return cells.append(" |\n").toString();
        }
    }
}
