package dev.weft.tune;

import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.random.RandomGenerator;

/** The values that each gene may take. */
public final class Space {
    /** No block of rows is smaller than the largest by more than this factor. */
    private static final long SPAN = 512;

    /** A block of a GPU with fewer leaves most of a multiprocessor idle. */
    private static final long FEWEST_THREADS = 64;

    private final Map<Parameter, List<Long>> genes = new EnumMap<>(Parameter.class);

    /** @param choices each parameter with the largest value that makes a difference */
    public Space(Map<Parameter, Long> choices) {
        choices.forEach((parameter, largest) -> genes.put(parameter, valuesOf(parameter, largest)));
    }

    /** Powers of two, and the sizes that cut the largest into a power of two of pieces. */
    private static List<Long> valuesOf(Parameter parameter, long largest) {
        SortedSet<Long> values = new TreeSet<>();
        long least = switch (parameter) {
            case ROWS, BLOCKS -> largest / SPAN;
            case COLUMNS, DEPTH -> 16;
            case WIDTH -> 8;
            case THREADS -> FEWEST_THREADS;
            default -> 1;
        };
        for (long power = 1; power <= largest; power *= 2) {
            values.add(power);
            values.add(Math.ceilDiv(largest, power));
            // Register tiles have six rows, and may be three vectors wide.
            values.add(Math.min(3 * power, largest));
        }
        return List.copyOf(values.tailSet(Math.min(least, largest)));
    }

    public Set<Parameter> parameters() {
        return genes.keySet();
    }

    /** The compiler's own choice is usually good, so it is drawn often, and a switch is seldom turned off. */
    long draw(Parameter parameter, RandomGenerator random) {
        List<Long> values = genes.getOrDefault(parameter, List.of());
        boolean usual = values.isEmpty() || random.nextInt(16) < (parameter.isSwitch() ? 14 : 4);
        return usual ? 0 : values.get(random.nextInt(values.size()));
    }

    /** Some are near the base and some far from it: a short search finds its winner near, and a long one needs the rest. */
    ScheduleHints draw(ScheduleHints base, RandomGenerator random) {
        ScheduleHints drawn = base;
        double boldness = random.nextDouble();
        for (Parameter parameter : parameters()) {
            if (random.nextDouble() < boldness) {
                drawn = drawn.with(parameter, draw(parameter, random));
            }
        }
        return drawn;
    }
}
