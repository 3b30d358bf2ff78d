package dev.weft.cli.profile;

import static dev.weft.cli.profile.Reports.node;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LabelsTest {
    private static String ofNodes(String... names) {
        return Labels.of(Stream.of(names).map(Reports::node).toList());
    }

    @Test
    void aCallIsNamedAfterTheLayerOfMostOfItsNodes() {
        String origins = String.join("; ", node("/Mask"), node("/block/norm/Sub"), node("/block/norm/Div"));
        assertThat(Labels.of(List.of(origins))).isEqualTo("block/norm");
    }

    @Test
    void onlyNumbersThatDifferBecomeStars() {
        assertThat(ofNodes("/layer.0/fc2/Gemm", "/layer.11/fc2/Gemm")).isEqualTo("layer.*/fc2");
    }

    @Test
    void segmentsThatDifferGoInBraces() {
        assertThat(ofNodes("/a/query/out/Gemm", "/a/key/out/Gemm")).isEqualTo("a/{query,key}/out");
        assertThat(ofNodes("/a/b/norm/Div", "/a/norm/Div")).isEqualTo("a/{b/norm,norm}");
    }

    @Test
    void otherOriginsLoseOnlyTheirFolder() {
        assertThat(Labels.of(List.of("/home/me/dense.tc:3:5"))).isEqualTo("dense.tc:3");
        assertThat(Labels.of(List.of("node 7 (Relu)"))).isEqualTo("node 7 (Relu)");
        assertThat(ofNodes("fc*", "fc1")).isNotBlank();
    }
}
