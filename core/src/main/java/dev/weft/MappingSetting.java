package dev.weft;

import dev.weft.MappingOptions.FusionStrategy;
import java.util.ArrayList;
import java.util.List;

/** One of the {@link MappingOptions}: its name, its valid values and their text. Every value is a list of numbers. */
enum MappingSetting {
    TILE("tile", Kind.TILE),
    UNROLL("unroll", Kind.COUNT),
    OUTER_FUSION("outerScheduleFusionStrategy", Kind.STRATEGY),
    INTRA_TILE_FUSION("intraTileScheduleFusionStrategy", Kind.STRATEGY),
    BLOCKS("mapToBlocks", Kind.GRID),
    THREADS("mapToThreads", Kind.BLOCK),
    MAX_SHARED_MEMORY("maxSharedMemory", Kind.BYTES),
    SHARED_DEPTH("sharedDepth", Kind.DEPTH),
    PRIVATE_DEPTH("privateDepth", Kind.DEPTH),
    OUTER_SCHEDULE_ALLOW_SKEWING("outerScheduleAllowSkewing", Kind.SWITCH),
    OUTER_SCHEDULE_POSITIVE_ORTHANT("outerSchedulePositiveOrthant", Kind.SWITCH),
    INTRA_TILE_SCHEDULE_ALLOW_SKEWING("intraTileScheduleAllowSkewing", Kind.SWITCH),
    INTRA_TILE_SCHEDULE_POSITIVE_ORTHANT("intraTileSchedulePositiveOrthant", Kind.SWITCH),
    FIX_PARAMETERS_BEFORE_SCHEDULING("fixParametersBeforeScheduling", Kind.SWITCH),
    TILE_IMPERFECTLY_NESTED("tileImperfectlyNested", Kind.SWITCH),
    MATCH_LIBRARY_CALLS("matchLibraryCalls", Kind.SWITCH),
    USE_SHARED_MEMORY("useSharedMemory", Kind.SWITCH),
    USE_PRIVATE_MEMORY("usePrivateMemory", Kind.SWITCH),
    UNROLL_COPY_SHARED("unrollCopyShared", Kind.SWITCH),
    USE_READ_ONLY_CACHE("useReadOnlyCache", Kind.SWITCH);

    private enum Kind {
        TILE("sizes from 0 to 2147483647"),
        COUNT("a number from 1 to 2147483647"),
        DEPTH("a number from 0 to 2147483647"),
        BYTES("a number of bytes that is not negative"),
        GRID("1 to 3 positive sizes, the first below 2^31 and the others at most 65535"),
        BLOCK("1 to 3 positive sizes whose product is at most 1024"),
        STRATEGY("MAX, PRESERVE_3_COINCIDENT or MIN"),
        SWITCH("true or false");

        private final String expected;

        Kind(String expected) {
            this.expected = expected;
        }
    }

    private static final int MAXIMUM_THREADS = 1024;
    private static final int MAXIMUM_LATER_BLOCKS = 65535;

    private final String spelling;
    private final Kind kind;

    MappingSetting(String spelling, Kind kind) {
        this.spelling = spelling;
        this.kind = kind;
    }

    static MappingSetting named(String name) {
        for (MappingSetting setting : values()) {
            if (setting.spelling.equals(name)) {
                return setting;
            }
        }
        throw new WeftException("unknown mapping option '" + name + "'; the options are " + List.of(values()));
    }

    List<Long> checked(List<Long> value) {
        boolean valid = switch (kind) {
            case TILE -> within(value, 0, Integer.MAX_VALUE);
            case COUNT -> value.size() == 1 && within(value, 1, Integer.MAX_VALUE);
            case DEPTH -> value.size() == 1 && within(value, 0, Integer.MAX_VALUE);
            case BYTES -> value.size() == 1 && within(value, 0, Long.MAX_VALUE);
            case GRID ->
                isGeometry(value, Integer.MAX_VALUE) && within(value.subList(1, value.size()), 1, MAXIMUM_LATER_BLOCKS);
            case BLOCK -> isGeometry(value, MAXIMUM_THREADS) && product(value) <= MAXIMUM_THREADS;
            case STRATEGY, SWITCH -> true;
        };
        if (!valid) {
            throw invalid(format(value));
        }
        return List.copyOf(value);
    }

    private static boolean isGeometry(List<Long> sizes, long largest) {
        return !sizes.isEmpty() && sizes.size() <= 3 && within(sizes, 1, largest);
    }

    private static boolean within(List<Long> numbers, long lowest, long highest) {
        for (long number : numbers) {
            if (number < lowest || number > highest) {
                return false;
            }
        }
        return true;
    }

    private static long product(List<Long> numbers) {
        long product = 1;
        for (long number : numbers) {
            product *= number;
        }
        return product;
    }

    String format(List<Long> value) {
        List<String> words = new ArrayList<>();
        for (long number : value) {
            words.add(words().isEmpty() ? Long.toString(number) : words().get((int) number));
        }
        return String.join(",", words);
    }

    List<Long> parse(String text) {
        if (!words().isEmpty()) {
            if (!words().contains(text)) {
                throw invalid(text);
            }
            return List.of((long) words().indexOf(text));
        }
        List<Long> numbers = new ArrayList<>();
        for (String number : text.isEmpty() ? new String[0] : text.split(",", -1)) {
            try {
                numbers.add(Long.parseLong(number));
            } catch (NumberFormatException notANumber) {
                throw invalid(text);
            }
        }
        return numbers;
    }

    /** The spellings of 0, 1 and so on, where the value is not written as a number. */
    private List<String> words() {
        if (kind == Kind.STRATEGY) {
            return MappingOptions.STRATEGIES.stream().map(FusionStrategy::name).toList();
        }
        return kind == Kind.SWITCH ? List.of("false", "true") : List.of();
    }

    private WeftException invalid(String text) {
        return new WeftException("mapping option " + spelling + " takes " + kind.expected + ", but got '" + text + "'");
    }

    @Override
    public String toString() {
        return spelling;
    }
}
