package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.BoxPooling;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostNode;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operators that pool boxes of an image to one size. A box says how many pixels are read, so they run as plain Java. */
enum RegionPooling implements HostOperator {
    RoiAlign("10:" + RegionPooling.ALIGN + " 16:" + RegionPooling.ALIGN + " coordinate_transformation_mode=string"),
    MaxRoiPool("1: X rois pooled_shape=ints! spatial_scale=float");

    private static final String ALIGN =
            " X rois batch_indices mode=string output_height=int output_width=int sampling_ratio=int spatial_scale=float";

    private final String signatures;

    RegionPooling(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        List<Long> bins = bins(node);
        if (bins.size() != 2 || bins.stream().anyMatch(count -> count < 1 || count > BoxPooling.MAXIMUM_SAMPLES)) {
            return "an output of " + bins + " bins";
        }
        if (node.integer("sampling_ratio", 0) < 0) {
            return "sampling_ratio=" + node.integer("sampling_ratio", 0);
        }
        return Choices.unknown(node, "mode: avg max", "coordinate_transformation_mode: half_pixel output_half_pixel");
    }

    private List<Long> bins(NodeProto node) {
        return this == MaxRoiPool
                ? node.integers("pooled_shape")
                : List.of(node.integer("output_height", 1), node.integer("output_width", 1));
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        Guess x = inputs.getFirst();
        List<Long> bins = bins(node);
        return List.of(Guess.of(
                x.type(), inputs.get(1).extent(0), x.extent(1), Formula.of(bins.get(0)), Formula.of(bins.get(1))));
    }

    @Override
    public Body prepare(HostNode host) {
        NodeProto node = host.proto();
        List<Long> bins = bins(node);
        float scale = node.number("spatial_scale", 1);
        BoxPooling.Alignment alignment = new BoxPooling.Alignment(
                host.opset() >= 16
                        && node.text("coordinate_transformation_mode", "half_pixel")
                                .equals("half_pixel"),
                node.integer("sampling_ratio", 0),
                node.text("mode", "avg").equals("max"));
        int columns = this == RoiAlign ? 4 : 5;
        return call -> {
            Tensor x = call.tensor(0);
            Tensor boxes = call.tensor(1);
            if (x.rank() != 4 || !x.type().isFloat() || x.size(2) == 0 || x.size(3) == 0) {
                throw new WeftException("X must be a batch of images of floats, but is " + x);
            }
            if (boxes.rank() != 2 || boxes.size(1) != columns || !boxes.type().isFloat()) {
                throw new WeftException("rois must have rows of " + columns + " floats, but is " + boxes);
            }
            Tensor owners = this == RoiAlign ? call.tensor(2) : boxes;
            if (this == RoiAlign && !(owners.type().isInteger() && owners.elementCount() == boxes.size(0))) {
                throw new WeftException("batch_indices must have an integer for each box, but is " + owners);
            }
            Tensor images = x.type() == DataType.FLOAT64 ? x : x.to(DataType.FLOAT32);
            BoxPooling pooling = new BoxPooling(
                    images, boxes.size(0), bins.get(0).intValue(), bins.get(1).intValue());
            for (long box = 0; box < boxes.size(0); box++) {
                float[] corners = new float[4];
                for (int corner = 0; corner < 4; corner++) {
                    corners[corner] = (float) boxes.getDouble((box + 1) * columns - 4 + corner) * scale;
                }
                if (this == RoiAlign) {
                    pooling.align(box, owners.getLong(box), corners, alignment);
                } else {
                    pooling.poolMaxima(box, (long) boxes.getDouble(box * columns), corners);
                }
            }
            return List.of(pooling.result().to(x.type()));
        };
    }
}
