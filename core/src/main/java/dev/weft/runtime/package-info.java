/**
 * Drives the compiler and runs what it makes. An {@link dev.weft.runtime.Engine} takes a graph through optimisation,
 * fusion and scheduling, and returns a {@link dev.weft.runtime.Program}: bytecode whose host functions launch kernels.
 *
 * <p>The bytecode is the same for every target. Code and packed weights belong to the engine, and are shared by all its
 * programs.
 *
 * <p>Where to start: {@code BytecodeGenerator} and {@code MemoryPlan} lay a program out; {@code Launch} runs one {@code
 * Binary}, as a {@code Task} on the processor or within a {@code DeviceCall} on a GPU; {@code Variants} keeps what a model has
 * compiled for each set of sizes; {@code RunProfile} and {@code ModelTuner} measure; {@code Listing} prints.
 */
@NullMarked
package dev.weft.runtime;

import org.jspecify.annotations.NullMarked;
