package dev.weft.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class SamplesTest {
    @Test
    void statistics() {
        Samples samples = new Samples(List.of(9.0, 2.0, 4.0, 4.0, 5.0, 5.0, 7.0, 4.0));
        assertThat(List.of(samples.median(), samples.min())).containsExactly(4.5, 2.0);
        assertThat(new Samples(List.of(0.5, 2.0)).geometricMean()).isEqualTo(1.0);
    }
}
