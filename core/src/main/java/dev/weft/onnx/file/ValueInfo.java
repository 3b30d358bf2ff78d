package dev.weft.onnx.file;

/** A declared input or output. */
public record ValueInfo(String name, ValueType type) {}
