package dev.weft.profile;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.util.JsonRecyclerPools;

/** Where this package's parsers and generators come from. */
final class Json {
    /** Jackson's usual pool of buffers is a thread-local, by which the caller's thread would keep this class loader alive. */
    static final JsonFactory FACTORY = JsonFactory.builder()
            .recyclerPool(JsonRecyclerPools.nonRecyclingPool())
            .build();

    private Json() {}
}
