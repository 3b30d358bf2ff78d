package dev.weft.graph;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;

class MathLibraryTest {
    /** From Annex F of the C standard and, for the functions that C lacks, CUDA's definitions. */
    private static final String SPECIAL_CASES = """
            acosh 1 0; acosh 0.5 NaN; acosh -1e9 NaN; acosh Infinity Infinity; asinh -0 -0; asinh -Infinity -Infinity
            atanh -0 -0; atanh -1 -Infinity; atanh 2 NaN; atanh Infinity NaN
            cospi 0.5 0; cospi -1.5 0; cospi 3 -1; cospi 1e300 1; cospi Infinity NaN
            sinpi -0 -0; sinpi 3 0; sinpi -2 -0; sinpi 1.5 -1; sinpi Infinity NaN
            cyl_bessel_i0 0 1; cyl_bessel_i0 -Infinity Infinity; cyl_bessel_i1 -0 -0; cyl_bessel_i1 -800 -Infinity
            j0 0 1; j0 Infinity 0; j1 -0 -0; y0 0 -Infinity; y0 -1 NaN; y1 0 -Infinity; y1 Infinity 0
            erf -0 -0; erf -Infinity -1; erfc Infinity 0; erfc -Infinity 2; erfc 0 1; erfc 30 0
            erfcx Infinity 0; erfcx -30 Infinity; erfcx -Infinity Infinity
            erfinv -0 -0; erfinv -1 -Infinity; erfinv 1.5 NaN
            erfcinv 0 Infinity; erfcinv 1 0; erfcinv 2 -Infinity; erfcinv -1 NaN; erfcinv 3 NaN
            normcdf -Infinity 0; normcdf 0 0.5; normcdf Infinity 1
            normcdfinv 0 -Infinity; normcdfinv 0.5 0; normcdfinv 1 Infinity
            lgamma 1 0; lgamma 2 0; lgamma 0 Infinity; lgamma -3 Infinity; lgamma -Infinity Infinity
            tgamma -0 -Infinity; tgamma -1 NaN; tgamma -Infinity NaN; tgamma 1 1; tgamma 11 3628800
            tgamma 171.7 Infinity; tgamma 1e9 Infinity; tgamma -300.5 -0
            exp2 -1074 4.9e-324; exp10 3 1000; log2 4.9e-324 -1074; log2 8 3; log2 0 -Infinity; log2 -1 NaN
            logb 0 -Infinity; logb -Infinity Infinity; logb -7 2; logb 4.9e-324 -1074
            round 2.5 3; round -0.5 -1; round -0.2 -0; round 0.49999999999999994 0; round Infinity Infinity
            rsqrt -0 -Infinity; rcbrt -8 -0.5; fdim 1 2 0; fdim Infinity Infinity 0; fdim NaN 1 NaN
            fmax NaN 1 1; fmin 1 NaN 1; fmod -7 4 -3; remainder 7 4 -1; nextafter 0 -1 -4.9e-324
            pow 1 NaN 1; pow NaN 0 1; pow -1 -Infinity 1; pow -0 -3 -Infinity; pow -2 0.5 NaN
            rhypot NaN Infinity 0; rhypot 0 0 Infinity; norm3d NaN 1 -Infinity Infinity; norm4d 1 1 1 1 2
            """;

    @SuppressWarnings("ArrayRecordComponent") // Cases are never compared.
    private record Case(MathFunction function, double[] arguments, double expected) {
        static Case parse(String text) {
            List<String> words = List.of(text.strip().split(" ", -1));
            double[] arguments = words.subList(1, words.size() - 1).stream()
                    .mapToDouble(Double::parseDouble)
                    .toArray();
            return new Case(
                    MathFunction.valueOf(words.getFirst().toUpperCase(Locale.ROOT)),
                    Arrays.copyOf(arguments, 4),
                    Double.parseDouble(words.getLast()));
        }

        double actual() {
            return MathLibrary.evaluate(function, false, arguments[0], arguments[1], arguments[2], arguments[3]);
        }
    }

    @Test
    void agreesWithMpmath() throws IOException {
        String references;
        try (InputStream in = getClass().getResourceAsStream("math-references.txt")) {
            references = new String(in.readAllBytes(), StandardCharsets.UTF_8);
        }
        SoftAssertions softly = new SoftAssertions();
        references.lines().forEach(line -> {
            Case sample = Case.parse(line);
            double x = Math.abs(sample.arguments[0]);
            double unit = switch (sample.function) {
                case J0, J1, Y0, Y1 ->
                    Math.ulp(Math.max(Math.abs(sample.expected), x > 0.5 ? Math.sqrt(2 / Math.PI / x) : 0));
                default -> Math.ulp(sample.expected);
            };
            double bound = switch (sample.function) {
                case J0, J1, Y0, Y1, CYL_BESSEL_I0, CYL_BESSEL_I1, TGAMMA, LGAMMA -> 16;
                default -> 4;
            };
            softly.assertThat(Math.abs(sample.actual() - sample.expected) / unit)
                    .as(line)
                    .isLessThanOrEqualTo(bound);
        });
        softly.assertAll();
    }

    @Test
    void hasTheSpecialCasesOfC() {
        SoftAssertions softly = new SoftAssertions();
        for (String text : SPECIAL_CASES.strip().split("[;\n]", -1)) {
            Case special = Case.parse(text);
            // Boxed, so that NaN equals itself and the two zeros differ.
            softly.assertThat((Object) special.actual()).as(text).isEqualTo(special.expected);
        }
        softly.assertAll();
    }

    @Test
    void passesNanThrough() {
        for (MathFunction function : MathFunction.values()) {
            assertThat(MathLibrary.evaluate(function, false, Double.NaN, Double.NaN, Double.NaN, Double.NaN))
                    .as(function.toString())
                    .isNaN();
        }
    }

    @Test
    void stepsByOneFloatInSinglePrecision() {
        assertThat(MathLibrary.evaluate(MathFunction.NEXTAFTER, true, 1, 2, 0, 0))
                .isEqualTo(Math.nextUp(1f));
    }
}
