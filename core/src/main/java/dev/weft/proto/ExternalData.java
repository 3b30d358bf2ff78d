package dev.weft.proto;

/**
 * Where a tensor's raw bytes lie outside the model's file.
 *
 * @param location as the model spells it, not yet checked: a POSIX path from the model's folder
 */
public record ExternalData(String location, long offsetBytes, long lengthBytes) {}
