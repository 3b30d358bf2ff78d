package dev.weft.vm;

/**
 * What a VM's allocator holds, in whole pages.
 *
 * @param liveBytes in use now
 * @param idleBytes kept for reuse
 * @param peakBytes the most that has been in use at once
 */
public record MemoryUse(long liveBytes, long idleBytes, long peakBytes) {}
