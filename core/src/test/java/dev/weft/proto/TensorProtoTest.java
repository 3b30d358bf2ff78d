package dev.weft.proto;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.CodedInputStream;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;

class TensorProtoTest {
    @Test
    void repeatedFieldsMayBePackedSingleOrMixed() throws IOException {
        // Packed dims [3], float32, then 1.0 alone and 2.0 and -2.0 packed.
        assertThat(parse("0a0103 1001 250000803f 2208 00000040 000000c0")
                        .toTensor(null)
                        .toFloatArray())
                .containsExactly(1, 2, -2);
        // Dims [2], int8, then -1 and 5, each alone.
        assertThat(parse("0802 1003 28ffffffffffffffffff01 2805").toTensor(null).toLongArray())
                .containsExactly(-1, 5);
        // A uint32 scalar, which lies in uint64_data.
        assertThat(parse("100c 58ffffffff0f").toTensor(null).getLong(0)).isEqualTo(0xFFFFFFFFL);
    }

    @Test
    void longRawDataIsLocatedAndNotRead() throws IOException {
        Tensor tensor = Tensor.of(new float[5000]);
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        TensorProto.write(out, "weights", tensor);
        CodedInputStream in = CodedInputStream.newInstance(new ByteArrayInputStream(out.toByteArray()));
        in.pushLimit(out.size());
        TensorProto proto = TensorProto.read(in);
        assertThat(proto.name()).isEqualTo("weights");
        assertThat(proto.info()).isEqualTo(tensor.info());
        assertThat(proto.fileOffset()).isEqualTo(out.size() - tensor.byteSize());
        assertThat(TensorProto.readWhole(CodedInputStream.newInstance(out.toByteArray()))
                        .fileOffset())
                .isEqualTo(-1);
    }

    @Test
    void unsupportedPartsAreNamed() throws IOException {
        assertThat(parse("1001 1a00").unsupported()).isEqualTo("data in segments");
        assertThat(parse("100e").unsupported()).isEqualTo("element type complex64");
        assertThat(parse("1063").unsupported()).isEqualTo("element type number 99");
        for (DataType type : DataType.values()) {
            assertThat(ElementTypes.name(ElementTypes.code(type))).isEqualTo(type.toString());
        }
    }

    @Test
    void contradictionsAreRefused() {
        refused("0802 1001 420178 250000803f", "tensor \"x\": float32[2] needs 2 values, but has 1");
        refused("08ffffffff7f 1001 4a0100", "float32[34359738367] needs 137438953468 bytes, but has 1");
        refused("1001 3801", "its values are in a field that is not for float32");
        refused("1001 7001", "external data is not supported outside a model");
        refused("1003 2801 4a0101", "its values are given twice");
    }

    private static TensorProto parse(String hex) throws IOException {
        return TensorProto.read(CodedInputStream.newInstance(HexFormat.of().parseHex(hex.replace(" ", ""))));
    }

    private static void refused(String hex, String message) {
        assertThatThrownBy(() -> parse(hex).toTensor(null))
                .isInstanceOf(WeftException.class)
                .hasMessage(message);
    }
}
