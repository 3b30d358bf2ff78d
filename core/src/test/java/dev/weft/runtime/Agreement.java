package dev.weft.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import dev.weft.graph.Scalars;
import dev.weft.target.Target;
import dev.weft.target.jvm.JvmTarget;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Comparisons of compiled results with the interpreter's. */
final class Agreement {
    private Agreement() {}

    /** Those that can run here, and the jvm target again without vectors. */
    static List<Target> targets() {
        List<Target> targets = new ArrayList<>(Targets.usable());
        targets.add(new JvmTarget(false));
        return targets;
    }

    /** @param tolerance absolute, for floats; all NaNs are equal, and so are the two zeros */
    static void assertAgree(List<Tensor> expected, List<Tensor> actual, double tolerance, Supplier<String> context) {
        assertThat(actual).hasSameSizeAs(expected);
        for (int output = 0; output < expected.size(); output++) {
            Tensor wanted = expected.get(output);
            Tensor found = actual.get(output);
            assertThat(found.info()).as(context).isEqualTo(wanted.info());
            for (long element = 0; element < wanted.elementCount(); element++) {
                long a = Scalars.load(wanted.data(), wanted.type(), element);
                long b = Scalars.load(found.data(), wanted.type(), element);
                double x = wanted.getDouble(element);
                double y = found.getDouble(element);
                boolean close = Math.abs(x - y) <= tolerance || (Double.isNaN(x) && Double.isNaN(y));
                if (a != b && !(wanted.type().isFloat() && close)) {
                    fail(
                            "output %d, element %d: expected %s but found %s%n%s",
                            output,
                            element,
                            Scalars.toString(wanted.type(), a),
                            Scalars.toString(wanted.type(), b),
                            context.get());
                }
            }
        }
    }
}
