package dev.weft.tune;

import java.util.ArrayList;
import java.util.List;

/** Pairs of times that were taken in turns, so that a machine whose speed drifts favours neither side. */
public final class Duel {
    /** An equal challenger wins all of these once in 128 times, and must also clear the margin. */
    public static final int FEWEST_ROUNDS = 7;

    public static final int MOST_ROUNDS = 31;

    /** A smaller gain comes and goes with the placement of memory. */
    private static final double LARGEST_RATIO = 0.98;

    /** The chance that an equal challenger wins enough rounds. */
    private static final double LUCK = 0.01;

    private final List<Double> ratios = new ArrayList<>();

    public void add(long defender, long challenger) {
        ratios.add((double) Math.max(1, challenger) / Math.max(1, defender));
    }

    /** The median of the challenger's time over the defender's. */
    public double ratio() {
        return ratios.isEmpty() ? 1 : ratios.stream().sorted().toList().get(ratios.size() / 2);
    }

    /** A sign test. */
    public boolean challengerWins() {
        int rounds = ratios.size();
        long losses = ratios.stream().filter(ratio -> ratio >= 1).count();
        double ways = 1;
        double chance = 0;
        for (int lost = 0; lost <= losses; lost++) {
            chance += ways / Math.pow(2, rounds);
            ways = ways * (rounds - lost) / (lost + 1);
        }
        return chance < LUCK && ratio() <= LARGEST_RATIO;
    }
}
