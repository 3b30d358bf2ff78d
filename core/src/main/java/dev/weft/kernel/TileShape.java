package dev.weft.kernel;

/** The sums that a tile product keeps in registers: {@code rows} by {@code vectors} registers of {@code lanes} each. */
public record TileShape(int rows, int vectors, int lanes) {
    public int columns() {
        return vectors * lanes;
    }
}
