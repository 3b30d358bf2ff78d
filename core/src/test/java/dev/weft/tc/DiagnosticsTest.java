package dev.weft.tc;

import static dev.weft.tc.Defs.counting;
import static dev.weft.tc.Defs.ints;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.graph.Graph;
import dev.weft.graph.Interpreter;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.Random;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** In each source, {@code ^} stands before the token at which the error must point. */
class DiagnosticsTest {
    private static final String HEAD = "def f(float(N) X, float(N, 2) M, int32(L) Key, float gain) -> (Y) { ";

    private static Tensor[] inputs() {
        return new Tensor[] {counting(4), counting(4, 2), ints(1, -1, 0), Tensor.scalar(2f)};
    }

    private static String plain(String marked) {
        return marked.replace("^", "");
    }

    private static void assertFails(String marked, String message, ThrowingCallable action) {
        int caret = marked.indexOf('^');
        assertThatThrownBy(action)
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith("t.tc:1:" + (caret + 1) + ": ")
                .hasMessageContaining(message)
                .hasMessageEndingWith("\n" + plain(marked) + "\n" + " ".repeat(caret) + "^");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            ^fed f() -> () {}                                 | expected 'def', but found 'fed'
            def f() ^(Y) {}                                   | expected '->'
            def f() -> (Y) { Y = 1^                           | expected a statement or '}', but found the end
            def f(^(N) X) -> () {}                            | expected a scalar type
            def f(^int(N) X) -> () {}                         | expected a scalar type, such as float or int32, but found 'int'
            def f(^half x) -> () {}                           | expected a scalar type
            def f(^X) -> () {}                                | parameter X has no type
            def f(float(N, ^) X) -> () {}                     | expected a size name or an integer
            def f(^float16(N) X) -> () {}                     | float16 is not supported
            def f(float x, float ^x) -> () {}                 | parameter x is declared twice
            def f(float x) -> (^x) {}                         | x is both a parameter and a result
            def f() -> (Y, ^Y) { Y = 1 }                      | result Y is listed twice
            def f() -> (Y, ^Z) { Y = 1 }                      | no statement writes the result Z
            def f() -> () {} def ^f() -> () {}                | def f is already defined at t.tc:1:5
            def f(float ^exp) -> () {}                        | exp is a built-in
            def f(float(^sin) X) -> () {}                     | sin is a built-in
            def f() -> (^y0) { y0 = 1 }                       | y0 is a built-in
            def ^tanh() -> () {}                              | tanh is a built-in
            def f(float(^X) X) -> () {}                       | X is both a tensor and a size variable
            def f(float(N) X) -> (float(N, N) Y) { ^Y(p) = X(p) } | Y has rank 2, but is written with 1 subscript
            def f(double x) -> (float Y) { Y = ^x }           | cannot store float64 in Y, which is float32
            def f() -> (float(E) Y) { Y(p) = 1 where p in 0:^E } | do not determine the result extent E
            """)
    void faultsInTheHeadAreFoundAtDefine(String marked, String message) {
        assertFails(marked, message, () -> Defs.parse(plain(marked)));
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '"', textBlock = """
            Y(p) = X(p) ^@ 2                          ; unexpected character '@'
            Y(p) = X(p) ^& 2                          ; unexpected character '&'
            Y(p) = X(p) ^× 2                          ; unexpected character U+00D7
            Y = ^2.0f                                 ; malformed number '2.0f'
            Y = ^0x10                                 ; malformed number '0x10'
            Y = ^99999999999999999999                 ; too large for int64
            Y = ^+1                                   ; expected an expression, but found '+'
            Y = (1 + 2 ^where p in 0:1                ; expected ')', but found 'where'
            Y(p) ^X(p)                                ; expected an assignment operator
            Y(p) ^-= X(p)                             ; expected an assignment operator
            Y(p ^+ 1) = X(p)                          ; expected ',' or ')'
            Y(^0) = 1                                 ; expected an index name
            Y(p) = 1 where p ^0:3                     ; expected 'in' or '='
            Y = ^min(1, 2, 3)                         ; min takes 2 arguments, but has 3
            Y = ^max(1)                               ; max takes 2 arguments, but has 1
            Y(p) = ^Z(p)                              ; unknown tensor or function Z
            Y(p) = ^T(p)  T(p) = X(p)                 ; tensor T is used before any statement has written it
            Y(p) += ^Y(p)                             ; tensor Y is used before
            Y = 1 <=> g(^Z(0))                        ; unknown tensor or function Z
            Y(p, ^p) = X(p)                           ; index p is repeated
            Y = a where a = 1, ^a = 2                 ; let binding a is defined twice
            Y = a where a = b, ^b = 2                 ; b is already an index
            Y(^j0) = X(j0)                            ; j0 is a built-in
            Y +=! X(^y1)                              ; y1 is a built-in
            Y = 1 where ^log = 2                      ; log is a built-in
            ^erf = 1                                  ; erf is a built-in
            Y = 1 where ^N in 0:3                     ; but N is a size variable
            Y = 1 where ^X in 0:3                     ; but X is a tensor
            Y = 1 where a = 1, ^a in 0:3              ; but a is a let binding
            ^X(p) = 1                                 ; cannot write to parameter X
            ^N = 1                                    ; cannot write to N
            Y(p) = 1 where p in 0:2, ^p in 0:3        ; index p has two ranges
            Y(^N) = X(N)                              ; index N would hide a size variable
            Y(^gain) = 1                              ; index gain would hide a tensor
            Y = 1 where ^X = 2                        ; let binding X would hide a tensor
            Y(p) = ^M(p)                              ; M has rank 2, but is read with 1 subscript
            Y = ^X + 1                                ; X has rank 1, but is read with 0 subscripts
            Y(p) = ^N(p)                              ; N is a size variable, not a tensor
            Y(p) = ^p.0                               ; p is an index, not a tensor
            Y = ^pow(2)                               ; pow takes 2 arguments, but has 1
            Y(p) = X(p)  ^Y = 1                       ; Y has rank 1, but is written with 0 subscripts
            Y = M.^2                                  ; M has rank 2, so it has no dimension 2
            Y(p) = X(^p * 0.5)                        ; a subscript of X must be an integer, but is float32
            Y(p) = 1 where p in 0:^2.5                ; a range bound must be an integer
            Y = ^N ? 1 : 2                            ; the condition of '? :' must be bool, but is int32
            Y = N > 0 && ^gain                        ; an operand of '&&' must be bool, but is float32
            Y = 0  Y += !^X(p)                        ; an operand of '!' must be bool
            Y(p) = 0 where p in 0:N  Y(p) += ^X(p)    ; cannot store float32 in Y, which is int32
            Y = N > 0  Y += ^N > 0                    ; cannot store int32 in Y, which is bool
            Y(p) = M(p, ^k)                           ; index k is not on the left side
            Y(p) = X(p) / ^n                          ; index n is not on the left side
            Y(p) = 1 where p in 0:^Key(0)             ; may not read the tensor Key
            Y(p) = 1 where p in 0:int32(^gain)        ; may not read the tensor gain
            Y(p) +=! X(k) where k in 0:^p             ; may not use the index p
            Y(p) = X(p)  Y(p) = ^Y(p - 1)             ; only at the left side's subscripts, Y(p)
            Y(p, q) = M(p, q)  Y(p, q) = ^Y(q, p)     ; only at the left side's subscripts, Y(p, q)
            Y(p) = X(p)  Y(p) += ^Y(p) * X(k)         ; a statement with a reduction index may not read its target Y
            Y(p) = X(p)  Y(p) +=! a where a = ^Y(p)   ; a statement with '+=!' may not read its target Y
            """)
    void faultsInAStatementAreFoundAtDefine(String body, String message) {
        String marked = HEAD + body + " }";
        assertFails(marked, message, () -> Defs.parse(plain(marked)));
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '"', textBlock = """
            Y(^p) max=! X(2*p + u)                    ; cannot infer the range of p, u
            Y(^p, q) = M(p + q, p - q)                ; cannot infer the range of p, q
            Y(p, ^q) = X(p)                           ; 'where q in 0:N'
            Y(^p) = X(p % N)                          ; cannot infer the range of p
            Y(^p) = X(min(p, 1))                      ; cannot infer the range of p
            Y(^p) = X(p + Key(0))                     ; cannot infer the range of p
            Y(^p) +=! X(p * k) where k in 1:3         ; cannot infer the range of p
            Y(^p) = X(p + 4)                          ; the inferred range of p is empty
            Y(^p) +=! X(p + t) where t in 0:5         ; no value keeps X (float32[4]) in bounds
            Y(p) = 1 where ^p in 3:2                  ; the range 3:2 of p ends before it starts
            Y(p) = 1 where ^p in -1:2                 ; starts below 0
            Y(p) = 1 where p in 0:N ^/ (L - 3)        ; integer division by zero
            Y(p) = 1 where ^p in 0:3000000000         ; does not fit int32
            Y(^p) = X(p / 2000000000)                 ; does not fit int32
            ^Y(p, q, r) = 1 where b = 2000000000, p in 0:b, q in 0:b, r in 0:b ; too large
            Y(p) = ^X(p - 1) where p in 0:N           ; reaches -1, which is out of bounds for dimension 0 of X
            Y(p) = ^M(p, 2)                           ; reaches 2, which is out of bounds for dimension 1 of M
            Y(p) = X(p)  ^Y(p) = 0 where p in 0:5     ; reaches 4, which is out of bounds for dimension 0 of Y
            Y(p) = a + (p > 0 ? a : 0) where p in 0:N, a = ^X(p - 1) ; reaches -1
            """)
    void faultsInRangesAreFoundOnceSizesAreKnown(String body, String message) {
        String marked = HEAD + body + " }";
        Defs.parse(plain(marked));
        assertFails(marked, message, () -> Defs.specialize(plain(marked), inputs()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            def ^f(float(N) X) -> () {}                             ; f takes 1 input, but got 2
            def f(float(N) X, double(K) ^Z) -> () {}                ; input Z must be float64, but is float32[3]
            def f(float(N, K) ^X, float(K) Z) -> () {}              ; input X must have rank 2, but is float32[4]
            def f(float(N) X, float(^N) Z) -> () {}                 ; size N is 4 in X, but 3 in dimension 0 of Z
            def f(float(^5) X, float(K) Z) -> () {}                 ; dimension 0 of X must be 5, but is 4
            def f(float(N) X, float(K) Z) -> (float(^K) Y) { Y(p) = X(p) }; size K is 3 in Z, but 4 in dimension 0 of Y
            def f(float(N) X, float(K) Z) -> (float(E, ^E) Y) { Y(p, q) = X(p) * Z(q) }; size E is 4 in Y, but 3
            """)
    void inputsMustFitTheHead(String marked, String message) {
        assertFails(marked, message, () -> Defs.specialize(plain(marked), counting(4), counting(3)));
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            Y(n, d) = 2 * ^M(Key(n), d)               ; index -1 is out of bounds for dimension 0 of M, whose extent is 4
            Y(p) = ^X(p * p) where p in 0:3           ; index 4 is out of bounds for dimension 0 of X
            Y(p) = p > 0 ? ^X(p + 1) : 0 where p in 0:N ; index 4 is out of bounds for dimension 0 of X
            T(p) = X(p)  Y(n) = ^T(Key(n))            ; dimension 0 of T
            ^Y(n) = 1 / Key(n)                        ; integer division by zero
            """)
    void faultsInDataAreFoundAtRunTime(String body, String message) {
        String marked = HEAD + body + " }";
        Graph graph = Defs.graph(plain(marked), inputs());
        assertFails(marked, message, () -> Interpreter.run(graph, List.of(inputs())));
    }

    @ParameterizedTest
    @ValueSource(strings = {"\n", "\r\n", "\r"})
    void lineEndsAndByteOrderMarkChangeNothing(String end) {
        String source = "\uFEFFdef f() -> (Y) { # größe" + end + end + "\tY = Z(0)" + end + "}" + end;
        assertThatThrownBy(() -> Defs.parse(source))
                .hasMessage("t.tc:3:6: unknown tensor or function Z\n\tY = Z(0)\n\t    ^");
    }

    @Test
    void damagedSourcesFailOnlyWithAPlace() {
        List<Token> tokens = Lexer.tokens("t.tc", HEAD + """
                T(p) +=! (s >= 0 && s < N ? X(s) : 0.0) * M(t, 1) where p in 0:X.0, t in 0:3, s = p + t - 1
                Y(p, q) = fmax(T(p / 2), gain) + float(min(Key(q), -2) % 3) where exists M(q, k) }""");
        Random random = new Random(2);
        int failures = 0;
        for (int round = 0; round < 3000; round++) {
            int damaged = random.nextInt(tokens.size());
            StringBuilder source = new StringBuilder();
            for (int position = 0; position < tokens.size(); position++) {
                Token token = tokens.get(position == damaged ? random.nextInt(tokens.size()) : position);
                source.append(token.text()).append(token.text().equals("X") ? "" : " ");
            }
            try {
                Defs.run(source.toString().replace(". 0", ".0"), inputs());
            } catch (WeftException expected) {
                assertThat(expected).hasMessageStartingWith("t.tc:1:");
                failures++;
            }
        }
        assertThat(failures).isBetween(2000, 2950);
    }
}
