import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.rag.content.Content;
import dev.langchain4j.rag.content.retriever.ContentRetriever;
import dev.langchain4j.rag.content.retriever.EmbeddingStoreContentRetriever;
import dev.langchain4j.rag.query.Query;
import dev.langchain4j.store.embedding.inmemory.InMemoryEmbeddingStore;
import dev.weft.langchain4j.WeftEmbeddingModel;
import java.util.List;
import java.util.stream.Stream;

/** Finds the passage that answers a question. Run it with: scripts/example langchain4j [QUESTION] */
class LangChain4jSearch {
    static void main(String[] arguments) {
        String question = arguments.length > 0 ? String.join(" ", arguments) : "Can I get my money back?";
        List<TextSegment> passages = Stream.of(
                        "Unopened items are refunded for thirty days after delivery.",
                        "Parcels leave our warehouse within two working days.",
                        "To reset your password, follow the link on the sign-in page.",
                        "The shop is open from nine to five, except on Sundays.")
                .map(TextSegment::from)
                .toList();

        try (WeftEmbeddingModel model =
                WeftEmbeddingModel.loadResources("all-minilm-l6-v2.onnx", "all-minilm-l6-v2-tokenizer.json")) {
            InMemoryEmbeddingStore<TextSegment> store = new InMemoryEmbeddingStore<>();
            store.addAll(model.embedAll(passages).content(), passages);

            ContentRetriever retriever = EmbeddingStoreContentRetriever.builder()
                    .embeddingStore(store)
                    .embeddingModel(model)
                    .maxResults(1)
                    .build();
            System.out.println(question);
            for (Content found : retriever.retrieve(Query.from(question))) {
                System.out.println(found.textSegment().text());
            }
        }
    }
}
