package dev.weft.onnx.file;

import java.util.Map;

/**
 * A model.
 *
 * @param opsets the version of each domain; the default domain's name is empty
 * @param graph captures nothing
 */
public record ModelProto(Map<String, Long> opsets, GraphProto graph) {}
