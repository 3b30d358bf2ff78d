package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.host.Images;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns the bytes of an image file into pixels. */
enum Decoding implements HostOperator {
    ImageDecoder;

    @Override
    public String signatures() {
        return "20: encoded_stream pixel_format=string";
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return ModuleLayer.boot().findModule("java.desktop").isEmpty()
                ? "decoding without the module java.desktop"
                : Choices.unknown(node, "pixel_format: RGB BGR Grayscale");
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        Formula channels = Formula.of(format(node).equals("Grayscale") ? 1 : 3);
        return List.of(Guess.of(DataType.UINT8, Guess.ANY, Guess.ANY, channels));
    }

    @Override
    public Body prepare(HostNode node) {
        String format = format(node.proto());
        return call -> {
            Tensor encoded = call.tensor(0);
            if (encoded.type() != DataType.UINT8 || encoded.rank() != 1) {
                throw new WeftException("its input must be a list of uint8, but is " + encoded);
            }
            return List.of(Images.decode(encoded.toByteArray(), format));
        };
    }

    private static String format(NodeProto node) {
        return node.text("pixel_format", "RGB");
    }
}
