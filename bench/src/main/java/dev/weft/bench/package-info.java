/**
 * Races. Folders in ONNX's test-data layout come in; times and memory figures go out. Each contender lives in a JVM of
 * its own, only one is active at a time, and nothing is timed before its outputs have been found right.
 */
@NullMarked
package dev.weft.bench;

import org.jspecify.annotations.NullMarked;
