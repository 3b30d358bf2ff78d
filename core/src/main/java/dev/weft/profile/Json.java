package dev.weft.profile;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.util.JsonRecyclerPools;

/** Where this package's parsers and generators come from. */
final class Json {
    static final JsonFactory FACTORY = builder().build();

    private Json() {}

    /** Jackson's usual pool of buffers is a thread-local, by which the caller's thread would keep this class loader alive. */
    static JsonFactoryBuilder builder() {
        return new JsonFactoryBuilder().recyclerPool(JsonRecyclerPools.nonRecyclingPool());
    }
}
