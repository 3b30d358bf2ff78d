package dev.weft.text.tokenize;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.text.Tokenizer;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Nothing here is timed, but at these sizes quadratic work would not end for many minutes. */
@Tag("large")
class LongTextTest {
    private static final List<String> RUNS = List.of("a", " ", "\u0301\u0323", "1");

    @ParameterizedTest
    @EnumSource(names = {"BERT", "LLAMA_3", "XLM_R"})
    void aMillionOfOneKindAreTokenized(Family family) {
        Tokenizer tokenizer = Comparison.load(family.file());
        for (String run : RUNS) {
            List<String> few = tokenizer.encode("x " + run.repeat(1200)).tokens();
            List<String> many = tokenizer
                    .encode("x " + run.repeat(1_000_000 / run.length()))
                    .tokens();
            assertThat(many).containsAll(few.subList(0, 2)).hasSizeGreaterThanOrEqualTo(few.size());
        }
    }

    @ParameterizedTest
    @EnumSource
    void longTextsAgreeWithThePeer(Family family) {
        try (Comparison comparison = new Comparison(family.file())) {
            comparison.check(Texts.random(new Random(4), 2000));
            RUNS.forEach(run -> comparison.check("e" + run.repeat(1000) + "ﾞ\u0334x"));
        }
    }

    @Test
    void tenMegabytes() {
        Tokenizer tokenizer = Comparison.load(TokenizerFile.miniLm());
        String text = "Some naïve words here. ".repeat(450_000);
        assertThat(tokenizer.withMaxLength(Integer.MAX_VALUE).encode(text).length())
                .isEqualTo(5 * 450_000 + 2);
        assertThat(tokenizer.encode(text).ids())
                .isEqualTo(tokenizer.encode(text.substring(0, 1000)).ids());
    }

    @Test
    void spacesThatAreAnAddedTokenAndSwallowSpaces() {
        Tokenizer tokenizer = Comparison.load(TokenizerFile.showingWords().added(" ", "lstrip", "rstrip"));
        assertThat(tokenizer.encode(" ".repeat(1_000_000)).ids()).containsExactly(1);
    }
}
