package dev.weft.onnx.host;

import dev.weft.tensor.Tensor;
import java.util.AbstractList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A sequence of maps with the same keys, held as a matrix. A caller who wants only tensors gets that matrix. */
public final class MapRows extends AbstractList<Map<Object, Float>> {
    private final List<?> keys;
    private final Tensor matrix;

    /** The matrix has a row for each map and a column for each key. */
    public MapRows(List<?> keys, Tensor matrix) {
        this.keys = keys;
        this.matrix = matrix;
    }

    public List<?> keys() {
        return keys;
    }

    public Tensor matrix() {
        return matrix;
    }

    @Override
    public int size() {
        return Math.toIntExact(matrix.size(0));
    }

    @Override
    public Map<Object, Float> get(int row) {
        long first = (long) Objects.checkIndex(row, size()) * keys.size();
        Map<Object, Float> map = new LinkedHashMap<>();
        for (int column = 0; column < keys.size(); column++) {
            map.put(keys.get(column), (float) matrix.getDouble(first + column));
        }
        return Collections.unmodifiableMap(map);
    }
}
