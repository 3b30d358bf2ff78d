package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.MappingOptions.FusionStrategy;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MappingOptionsTest {
    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            naive           ; [32, 32, 32] [32, 8] [256, 256] 1 PRESERVE_3_COINCIDENT
            singleThread    ; [1] [1] [1] 1 PRESERVE_3_COINCIDENT
            pointwise       ; [32, 32, 32] [32, 4, 4] [100, 100, 100] 128 PRESERVE_3_COINCIDENT
            mlp             ; [1] [128] [128] 1 MAX
            convolution     ; [4, 8, 8, 8] [4, 16, 4] [256, 256, 256] 1 PRESERVE_3_COINCIDENT
            groupConvolution; [1, 1] [4, 16, 4] [256, 256] 1 PRESERVE_3_COINCIDENT
            """)
    void presetsHaveTheirValuesAndRequestNothing(String name, String values) {
        MappingOptions options = MappingOptions.parse(name);
        assertThat(options.tileSizes() + " " + options.threads() + " " + options.blocks() + " " + options.unroll() + " "
                        + options.outerScheduleFusionStrategy())
                .isEqualTo(values);
        assertThat(options.outerSchedulePositiveOrthant()).isTrue();
        assertThat(options.useSharedMemory()).isFalse();
        assertThat(new CpuMapping().hintsOf(options).isDefault()).isTrue();
    }

    @Test
    void everySetterChangesACopyThatSurvivesPrinting() {
        MappingOptions naive = MappingOptions.naive();
        List<MappingOptions> variants = List.of(
                naive,
                naive.tile(),
                naive.tile(32, 32, 32),
                naive.tile(0, 8).unroll(4).mapToThreads(2),
                naive.unroll(1),
                naive.scheduleFusionStrategy(FusionStrategy.MIN),
                naive.outerScheduleFusionStrategy(FusionStrategy.MIN),
                naive.intraTileScheduleFusionStrategy(FusionStrategy.MAX),
                naive.mapToBlocks(Integer.MAX_VALUE, 65535, 1),
                naive.mapToThreads(16, 16, 4),
                naive.maxSharedMemory(48 << 10),
                naive.sharedDepth(2),
                naive.privateDepth(2),
                naive.outerScheduleAllowSkewing(true),
                naive.outerSchedulePositiveOrthant(false),
                naive.intraTileScheduleAllowSkewing(true),
                naive.intraTileSchedulePositiveOrthant(false),
                naive.fixParametersBeforeScheduling(true),
                naive.tileImperfectlyNested(true),
                naive.matchLibraryCalls(true),
                naive.useSharedMemory(true),
                naive.useSharedMemory(false),
                naive.usePrivateMemory(true),
                naive.unrollCopyShared(true),
                naive.useReadOnlyCache(true));
        assertThat(variants).doesNotHaveDuplicates();
        for (MappingOptions options : variants) {
            assertThat(MappingOptions.parse(options.toString()))
                    .isEqualTo(options)
                    .hasSameHashCodeAs(options);
        }
        assertThat(naive.useReadOnlyCache(false)).isEqualTo(MappingOptions.naive());
        assertThat(naive.unroll(4).tile(64, 0)).hasToString("naive tile=64,0 unroll=4");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            ''                               ; one of the presets [naive,
            naive tile                       ; expected option=value
            naive tiles=4                    ; unknown mapping option 'tiles'
            naive tile=4,-1                  ; tile takes sizes from 0
            naive tile=4,,1                  ; but got '4,,1'
            naive unroll=0                   ; unroll takes a number from 1
            naive unroll=                    ; unroll takes a number from 1
            naive mapToThreads=32,33         ; product is at most 1024
            naive mapToThreads=1,1,1,1       ; 1 to 3 positive sizes
            naive mapToBlocks=1,65536        ; at most 65535
            naive mapToBlocks=2147483648     ; below 2^31
            naive maxSharedMemory=-1         ; not negative
            naive useSharedMemory=1          ; true or false
            mlp outerScheduleFusionStrategy=x; MAX, PRESERVE_3_COINCIDENT or MIN
            """)
    void invalidValuesAreRefused(String text, String message) {
        assertThatThrownBy(() -> MappingOptions.parse(text))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(message);
    }
}
