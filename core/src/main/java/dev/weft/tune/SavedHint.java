package dev.weft.tune;

import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.schedule.ScheduleHints;
import java.util.ArrayList;
import java.util.List;

/**
 * A kernel's tuned parameters, as an executable keeps them. They serve that target on any processor.
 *
 * @param threads those that it was tuned with; its tiles may be too few for more
 */
public record SavedHint(String target, int threads, KernelKey key, ScheduleHints hints) {
    public static void write(Encoder out, List<SavedHint> saved) {
        out.number(saved.size());
        for (SavedHint hint : saved) {
            out.string(hint.target);
            out.number(hint.threads);
            out.string(hint.key.form());
            out.numbers(hint.key.sizes());
            out.string(hint.hints.toString());
        }
    }

    public static List<SavedHint> read(Decoder in) {
        List<SavedHint> saved = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            saved.add(new SavedHint(
                    in.string(),
                    in.integer("a number of threads", 1, Integer.MAX_VALUE),
                    new KernelKey(in.string(), in.numberList()),
                    ScheduleHints.parse(in.string())));
        }
        return saved;
    }
}
