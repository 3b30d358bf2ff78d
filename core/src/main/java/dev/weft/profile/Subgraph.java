package dev.weft.profile;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A bytecode function of one VM. */
public final class Subgraph {
    private final int session;
    private final int index;
    private final String name;

    /** The VM makes those of a run; this is for driving an observer without one. */
    public Subgraph(int session, int index, String name) {
        this.session = session;
        this.index = index;
        this.name = name;
    }

    /** The VM's number, counted from 0 in this process. */
    public int session() {
        return session;
    }

    /** The function's place in the function table. */
    public int index() {
        return index;
    }

    public String name() {
        return name;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Subgraph that
                && session == that.session
                && index == that.index
                && name.equals(that.name);
    }

    @Override
    public int hashCode() {
        return Objects.hash(session, index, name);
    }

    @Override
    public String toString() {
        return name + " (session " + session + ", subgraph " + index + ")";
    }
}
