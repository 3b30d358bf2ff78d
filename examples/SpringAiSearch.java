import java.util.stream.Stream;
import org.springframework.ai.document.Document;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.vectorstore.SearchRequest;
import org.springframework.ai.vectorstore.SimpleVectorStore;
import org.springframework.ai.vectorstore.VectorStore;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/** Finds the passage that answers a question. Run it with: scripts/example spring-ai [QUESTION] */
@EnableAutoConfiguration
class SpringAiSearch {
    @Bean
    VectorStore vectorStore(EmbeddingModel model) {
        return SimpleVectorStore.builder(model).build();
    }

    static void main(String[] arguments) {
        String question = arguments.length > 0 ? String.join(" ", arguments) : "Can I get my money back?";
        // An application would have these in application.properties.
        SpringApplicationBuilder application = new SpringApplicationBuilder(SpringAiSearch.class)
                .properties("weft.embedding.model=target/models/minilm")
                .properties("spring.main.banner-mode=off", "logging.level.root=warn");

        try (ConfigurableApplicationContext context = application.run()) {
            VectorStore store = context.getBean(VectorStore.class);
            store.add(Stream.of(
                            "Unopened items are refunded for thirty days after delivery.",
                            "Parcels leave our warehouse within two working days.",
                            "To reset your password, follow the link on the sign-in page.",
                            "The shop is open from nine to five, except on Sundays.")
                    .map(Document::new)
                    .toList());

            SearchRequest request =
                    SearchRequest.builder().query(question).topK(1).build();
            System.out.println(question);
            for (Document found : store.similaritySearch(request)) {
                System.out.println(found.getText());
            }
        }
    }
}
