package dev.weft.onnx.host;

import dev.weft.WeftException;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;

/**
 * A list that never changes, but can be continued in constant time, as a loop does in each trip. Sequences that continue
 * each other share their elements, so they belong to one run.
 */
public final class Sequence extends AbstractList<Object> implements RandomAccess {
    /** So that an endless loop fails before the heap is full, if its tensors are small. */
    private static final int LONGEST = 1 << 20;

    private final List<Object> shared;
    private final int size;

    private Sequence(List<Object> shared) {
        if (shared.size() > LONGEST) {
            throw new WeftException("a sequence may have " + LONGEST + " elements at most");
        }
        this.shared = shared;
        this.size = shared.size();
    }

    public static Sequence of(Collection<?> elements) {
        return elements instanceof Sequence sequence ? sequence : new Sequence(new ArrayList<>(elements));
    }

    public Sequence append(Object element) {
        List<Object> longer = shared.size() == size ? shared : new ArrayList<>(this);
        longer.add(element);
        return new Sequence(longer);
    }

    @Override
    public Object get(int position) {
        return shared.get(Objects.checkIndex(position, size));
    }

    @Override
    public int size() {
        return size;
    }
}
