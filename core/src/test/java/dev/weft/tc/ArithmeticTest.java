package dev.weft.tc;

import static dev.weft.tc.Defs.ints;
import static dev.weft.tc.Defs.run;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Collections;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArithmeticTest {
    private static String describe(Tensor scalar) {
        return scalar.type() + " " + Scalars.toString(scalar.type(), Scalars.load(scalar.data(), scalar.type(), 0));
    }

    /** {@code one} is the int32 1, known only at run time. */
    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            7                               ; int32 7
            7.                              ; float32 7.0
            .25                             ; float32 0.25
            1E3                             ; float32 1000.0
            2.5e+3                          ; float32 2500.0
            1e-5                            ; float32 1.0E-5
            010                             ; int32 10
            2147483647 + one                ; int32 -2147483648
            2147483648 + one                ; int64 2147483649
            -7 * one / 2                    ; int32 -4
            -7 * one % 2                    ; int32 1
            7 % (-2 * one)                  ; int32 -1
            -7.5 % (2 * one)                ; float32 0.5
            fmod(-7.5, 2 * one)             ; float32 -1.5
            8 - 3 - one                     ; int32 4
            2 + 3 * 4 / 2 % 4               ; int32 4
            one == 2 < 3                    ; bool true
            one > 0 || one > 5 && one < 0   ; bool true
            !(one >= 1) != (one <= 1)       ; bool true
            one > 1 ? 1 : one > 0 ? 2 : 3.5 ; float32 2.0
            one > 0 ? 5 : 1 / (one - 1)     ; int32 5
            one < 0 && 1 / (one - 1) > 0    ; bool false
            one > 0 || 1 / 0 > 0            ; bool true
            bool(one) + bool(7)             ; int32 2
            -bool(one)                      ; int32 -1
            max(bool(one), bool(0))         ; bool true
            bool(one) + uint8(255)          ; uint8 0
            bool(one) + int8(1)             ; int8 2
            uint8(255) + one                ; int32 256
            uint8(255) + uint16(one)        ; uint16 256
            uint32(-one) + int8(0)          ; int32 -1
            uint64(one) + one               ; int64 2
            uint64(-one) / uint64(2)        ; uint64 9223372036854775807
            int64(one) + 0.5                ; float32 1.5
            double(one) + 0.5               ; float64 1.5
            max(one, 2)                     ; int32 2
            fmax(one, 2)                    ; float32 2.0
            sqrt(double(4 * one))           ; float64 2.0
            int8(200 * one)                 ; int8 -56
            int32(-2.9 * one)               ; int32 -2
            uint8(300.0 * one)              ; uint8 255
            uint8(-3.0 * one)               ; uint8 0
            int32(0.0 / 0.0)                ; int32 0
            bool(0.5 * one)                 ; bool true
            bool(256 * one)                 ; bool true
            min(0.0 / 0.0, one)             ; float32 NaN
            fmin(0.0 / 0.0, one)            ; float32 1.0
            double(one) * 0.1               ; float64 0.1
            double(one) * -0.1              ; float64 -0.1
            double(1e300)                   ; float64 1.0E300
            double(float(0.1))              ; float64 0.10000000149011612
            round(-2.5 * one)               ; float32 -3.0
            trunc(-2.5) + ceil(.5) + floor(one * 1.5) + fabs(-4) + fdivide(1, 2) + fma(2, 3, 4); float32 14.5
            info + nano where info = 1, nano = info + 1; int32 3
            maxval where maxval = one()     ; int32 1
            one <=> anything(one, 2)        ; int32 1
            """)
    void evaluates(String expression, String expected) {
        assertThat(describe(run("def f(int32 one) -> (y) { y = " + expression + " }", Tensor.scalar(1))))
                .isEqualTo(expected);
    }

    /** X is 3, -1, 2. */
    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            y        ; y +=! X(i) > 0                        ; int32 2
            y        ; y() *=! X(i) != 0                     ; int32 1
            y        ; y +=! 1 > 0                           ; int32 1
            y        ; y max=! X(i) < 0                      ; bool true
            y        ; y min=! X(i) < 3                      ; bool false
            y        ; y +=! int8(X(i) * 40)                 ; int8 -96
            int64 y  ; y +=! int8(X(i) * 40)                 ; int64 160
            double y ; y = 0.1                               ; float64 0.1
            y        ; y = 0                                 ; int32 0
            y        ; y = 0.5  y += X(i)                    ; float32 4.5
            y        ; y = 100  y +=! X(i)                   ; int32 4
            y        ; y min=! X(i) where i in 0:0           ; int32 2147483647
            y        ; y max=! int16(X(i)) where i in 0:0    ; int16 -32768
            y        ; y max=! sqrt(X(i))                    ; float32 NaN
            y        ; y = !(X(0) > 0)  y max= ! y           ; bool true
            y        ; y +=! i * 2000000000 / 1000000000 where exists X(i); int32 1
            y        ; y +=! X(int8(i + 256)) where i in 0:3 ; int32 4
            y        ; y +=! X(X(i) > 0)                     ; int32 1
            """)
    void typesTheTarget(String result, String body, String expected) {
        assertThat(describe(run("def f(int32(N) X) -> (" + result + ") {" + body + "}", ints(3, -1, 2))))
                .isEqualTo(expected);
    }

    @Test
    void everyBuiltinHasItsArity() {
        String[] byArity = {
            "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv erfcx"
                    + " erfinv exp exp10 exp2 expm1 fabs floor j0 j1 lgamma log log10 log1p log2 logb normcdf normcdfinv"
                    + " rcbrt round rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1",
            "atan2 copysign fdim fdivide fmax fmin fmod hypot nextafter pow remainder rhypot",
            "fma norm3d rnorm3d",
            "norm4d rnorm4d"
        };
        for (int arity = 1; arity <= byArity.length; arity++) {
            for (String name : byArity[arity - 1].split(" ", -1)) {
                String call = name + "(" + String.join(", ", Collections.nCopies(arity, "x")) + ")";
                Tensor y = run(
                        "def f(double x) -> (y) { y = " + call + " }", Tensor.scalar(name.equals("acosh") ? 2 : .5));
                assertThat(y.type()).isEqualTo(DataType.FLOAT64);
                assertThat(y.getDouble(0)).as(call).isFinite();
            }
        }
    }
}
