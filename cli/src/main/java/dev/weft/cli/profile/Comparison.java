package dev.weft.cli.profile;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A kernel of this run beside itself in the baseline.
 *
 * @param kernel this run's, or the baseline's if it is gone
 * @param microsecondsBefore 0 for a new kernel
 */
record Comparison(Kernel kernel, Status status, double microsecondsBefore) {
    enum Status {
        KEPT,
        NEW,
        GONE
    }

    /** This run's kernels in their order, then those that are gone. Without a baseline all are new. */
    static List<Comparison> of(Profile profile, @Nullable Profile baseline) {
        List<Kernel> unmatched = new ArrayList<>(baseline == null ? List.of() : baseline.kernels());
        IdentityHashMap<Kernel, Kernel> before = new IdentityHashMap<>();
        match(profile.kernels(), unmatched, before, kernel -> Kernel.identity(kernel.first()));
        // Other sizes, or another version of the compiler, still run the same part of the model.
        match(profile.kernels(), unmatched, before, Kernel::origins);

        List<Comparison> comparisons = new ArrayList<>();
        for (Kernel kernel : profile.kernels()) {
            Kernel old = before.get(kernel);
            comparisons.add(
                    old == null
                            ? new Comparison(kernel, Status.NEW, 0)
                            : new Comparison(kernel, Status.KEPT, old.microseconds()));
        }
        unmatched.forEach(old -> comparisons.add(new Comparison(old, Status.GONE, old.microseconds())));
        return comparisons;
    }

    private static void match(
            List<Kernel> kernels,
            List<Kernel> unmatched,
            IdentityHashMap<Kernel, Kernel> before,
            Function<Kernel, List<String>> key) {
        Map<List<String>, Kernel> waiting = new HashMap<>();
        for (Kernel kernel : kernels) {
            if (!before.containsKey(kernel) && !key.apply(kernel).isEmpty()) {
                waiting.putIfAbsent(key.apply(kernel), kernel);
            }
        }
        for (Iterator<Kernel> olds = unmatched.iterator(); olds.hasNext(); ) {
            Kernel old = olds.next();
            Kernel kernel = waiting.remove(key.apply(old));
            if (kernel != null) {
                before.put(kernel, old);
                olds.remove();
            }
        }
    }

    /** Positive where this run is slower. */
    double changeMicroseconds() {
        return (status == Status.GONE ? 0 : kernel.microseconds()) - microsecondsBefore;
    }
}
