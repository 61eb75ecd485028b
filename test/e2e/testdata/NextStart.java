import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.InvalidOffsetException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Starts Kafka's own consumer with each auto.offset.reset and reads to the end, committing nothing.
 * The arguments are the brokers, and then names: each is a topic and the group that reads it.
 * It prints "NAME SETTING PARTITION OFFSET" for each record, and "NAME SETTING EXCEPTION" for a failure.
 */
public class NextStart {
    public static void main(String[] args) {
        for (String name : List.of(args).subList(1, args.length)) {
            for (String setting : List.of("earliest", "latest", "none")) {
                consume(args[0], name, setting);
            }
        }
    }

    static void consume(String brokers, String name, String setting) {
        Map<String, Object> config = Map.of(
            "bootstrap.servers", brokers, "group.id", name, "auto.offset.reset", setting,
            "enable.auto.commit", false, "fetch.max.wait.ms", 20, "enable.metrics.push", false);
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(name));
            do {
                for (var record : consumer.poll(Duration.ofMillis(50))) {
                    System.out.println(name + " " + setting + " " + record.partition() + " " + record.offset());
                }
            } while (!atEnd(consumer));
        } catch (InvalidOffsetException e) {
            System.out.println(name + " " + setting + " " + e.getClass().getSimpleName());
        }
    }

    static boolean atEnd(KafkaConsumer<?, ?> consumer) {
        var ends = consumer.endOffsets(consumer.assignment());
        return !ends.isEmpty() && ends.entrySet().stream().allMatch(end -> consumer.position(end.getKey()) == end.getValue());
    }
}
