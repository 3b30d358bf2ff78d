/** From text to vectors and scores, with tokenizers in plain Java. */
module dev.weft.text {
    requires com.fasterxml.jackson.core;
    requires transitive dev.weft;
    requires static transitive org.jspecify;

    exports dev.weft.text;
}
