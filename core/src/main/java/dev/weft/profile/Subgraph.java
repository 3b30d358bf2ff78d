package dev.weft.profile;

/**
 * A bytecode function of one VM.
 *
 * @param session the VM's number, counted from 0 in this process
 * @param index the function's place in the function table
 */
public record Subgraph(int session, int index, String name) {}
