package dev.weft.tune;

import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Makes the generations of the genetic search. */
final class Breeding {
    private static final int PARENTS = 3;
    private static final int PERCENT = 100;

    private final Space space;
    private final ScheduleHints baseline;
    private final Settings settings;
    private final Random random;

    Breeding(Space space, ScheduleHints baseline, Settings settings) {
        this.space = space;
        this.baseline = baseline;
        this.settings = settings;
        this.random = new Random(settings.seed());
    }

    /** The starting sets, filled up with random ones. */
    List<ScheduleHints> first(List<ScheduleHints> starts) {
        List<ScheduleHints> generation = new ArrayList<>(starts);
        while (generation.size() < settings.population()) {
            generation.add(space.draw(baseline, random));
        }
        return generation;
    }

    /** @param survivors fastest first */
    List<ScheduleHints> next(List<Measured> survivors) {
        if (survivors.size() < PARENTS) {
            return first(survivors.stream().limit(1).map(Measured::hints).toList());
        }
        List<ScheduleHints> generation = new ArrayList<>();
        int elites = Math.min(settings.elites(), settings.population() / 2);
        for (int place = 0; place < settings.population(); place++) {
            ScheduleHints member =
                    place < survivors.size() ? survivors.get(place).hints() : child(survivors);
            generation.add(place < elites ? member : mutated(member));
        }
        return generation;
    }

    private ScheduleHints child(List<Measured> survivors) {
        ScheduleHints child = parent(survivors);
        if (random.nextInt(PERCENT) < settings.crossoverPercent()) {
            List<ScheduleHints> parents = List.of(child, parent(survivors), parent(survivors));
            for (Parameter gene : space.parameters()) {
                child = child.with(gene, parents.get(random.nextInt(PARENTS)).get(gene));
            }
        }
        return child;
    }

    /** Drawn in proportion to its speed. */
    private ScheduleHints parent(List<Measured> survivors) {
        double left = random.nextDouble()
                * survivors.stream().mapToDouble(Breeding::speed).sum();
        for (Measured survivor : survivors) {
            left -= speed(survivor);
            if (left < 0) {
                return survivor.hints();
            }
        }
        return survivors.getLast().hints();
    }

    private static double speed(Measured survivor) {
        return 1.0 / Math.max(1, survivor.nanoseconds());
    }

    private ScheduleHints mutated(ScheduleHints member) {
        ScheduleHints mutated = member;
        for (Parameter gene : space.parameters()) {
            if (random.nextInt(PERCENT) < settings.mutationPercent()) {
                mutated = mutated.with(gene, space.draw(gene, random));
            }
        }
        return mutated;
    }
}
