package dev.weft.onnx.ml;

import dev.weft.WeftException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Makes a {@link Forest} from ONNX's branches, and refuses a cycle. A child is the number of a branch, or the complement
 * of a leaf's.
 */
final class ForestBuilder {
    /** In the order of ONNX's codes. */
    enum Mode {
        BRANCH_LEQ,
        BRANCH_LT,
        BRANCH_GTE,
        BRANCH_GT,
        BRANCH_EQ,
        BRANCH_NEQ,
        BRANCH_MEMBER
    }

    /** Far above any model's, and it bounds the heap that a row of totals takes. */
    static final int MAXIMUM_TARGETS = 1 << 20;

    private static final long ABOVE_ALL_NUMBERS = Forest.key(Double.POSITIVE_INFINITY);

    private final Map<Integer, Integer> columns = new LinkedHashMap<>();
    private long[] branches;

    /** Beyond the given branches come those that tests of equality are taken apart into. */
    private int count;

    ForestBuilder(int branchCount) {
        this.branches = new long[Math.multiplyExact(branchCount, Forest.BRANCH_LONGS)];
        this.count = branchCount;
    }

    /** Defines a branch. The values are its threshold, or the members of its set. */
    void branch(int number, Mode mode, long feature, double[] values, boolean missingIsTrue, int yes, int no) {
        int checked = Attributes.position("nodes_featureids", feature, Integer.MAX_VALUE / 2);
        int whenTrue = link(yes);
        int whenFalse = link(no);
        if (mode == Mode.BRANCH_EQ || mode == Mode.BRANCH_NEQ || mode == Mode.BRANCH_MEMBER) {
            long[] members = Arrays.stream(values)
                    .filter(value -> !Double.isNaN(value))
                    .mapToLong(Forest::key)
                    .sorted()
                    .toArray();
            int column = column(checked, true);
            int search = mode == Mode.BRANCH_NEQ
                    ? search(column, members, 0, members.length, whenFalse, whenTrue)
                    : search(column, members, 0, members.length, whenTrue, whenFalse);
            set(number, column, ABOVE_ALL_NUMBERS, search, missingIsTrue ? whenTrue : whenFalse);
        } else if (Double.isNaN(values[0])) {
            set(number, column(checked, true), ABOVE_ALL_NUMBERS, whenFalse, missingIsTrue ? whenTrue : whenFalse);
        } else {
            long limit = Forest.key(values[0]) - (mode == Mode.BRANCH_LT || mode == Mode.BRANCH_GTE ? 1 : 0);
            boolean aboveIsTrue = mode == Mode.BRANCH_GT || mode == Mode.BRANCH_GTE;
            int column = column(checked, missingIsTrue == aboveIsTrue);
            set(number, column, limit, aboveIsTrue ? whenFalse : whenTrue, aboveIsTrue ? whenTrue : whenFalse);
        }
    }

    /** The link to a binary search among some of the members. */
    private int search(int column, long[] members, int from, int to, int found, int absent) {
        if (from == to) {
            return absent;
        }
        int middle = (from + to) >>> 1;
        int lower = add(column, members[middle] - 1, search(column, members, from, middle, found, absent), found);
        return add(column, members[middle], lower, search(column, members, middle + 1, to, found, absent));
    }

    private int add(int column, long limit, int notAbove, int above) {
        if (link(count + 1) > branches.length) {
            branches = Arrays.copyOf(branches, link(count + count / 2 + 1));
        }
        set(count, column, limit, notAbove, above);
        return link(count++);
    }

    private void set(int number, int column, long limit, int notAbove, int above) {
        branches[link(number)] = limit;
        branches[link(number) + 1] = column;
        branches[link(number) + 2] = (long) above << 32 | Integer.toUnsignedLong(notAbove);
    }

    private static int link(int child) {
        return child < 0 ? child : Math.multiplyExact(child, Forest.BRANCH_LONGS);
    }

    private int column(int feature, boolean missingIsAbove) {
        return columns.computeIfAbsent(2 * feature + (missingIsAbove ? 1 : 0), _ -> columns.size());
    }

    Forest build(int[] roots, Forest.Votes votes, int targetCount, Forest.Aggregate aggregate) {
        refuseCycles();
        return new Forest(
                Arrays.copyOf(branches, link(count)),
                Arrays.stream(roots).map(ForestBuilder::link).toArray(),
                columns.keySet().stream().mapToInt(Integer::intValue).toArray(),
                votes,
                targetCount,
                aggregate);
    }

    /** Takes away branches that nothing leads to until none is left. Subtrees may be shared. */
    private void refuseCycles() {
        int[] parents = new int[count];
        for (int side = 0; side < 2 * count; side++) {
            if (child(side) >= 0) {
                parents[child(side)]++;
            }
        }
        int[] order = new int[count];
        int found = 0;
        for (int branch = 0; branch < count; branch++) {
            if (parents[branch] == 0) {
                order[found++] = branch;
            }
        }
        for (int done = 0; done < found; done++) {
            for (int side = 2 * order[done]; side < 2 * order[done] + 2; side++) {
                if (child(side) >= 0 && --parents[child(side)] == 0) {
                    order[found++] = child(side);
                }
            }
        }
        if (found < count) {
            throw new WeftException("its trees have a cycle");
        }
    }

    /** Each branch has two sides. */
    private int child(int side) {
        int link = (int) (branches[link(side / 2) + 2] >> (side % 2 * 32));
        return link < 0 ? link : link / Forest.BRANCH_LONGS;
    }
}
