import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Runs Kafka's own consumer, which commits by itself and by default starts at the end. The arguments are
 * the brokers, a name that is both the topic and the group, and then settings as KEY=VALUE.
 * It prints "read PARTITION OFFSET" for each record. The record "block" blocks it for good, and
 * the record "refresh" has it renew its metadata, as it would by itself after five minutes.
 */
public class PlainConsumer {
    public static void main(String[] args) throws InterruptedException {
        String name = args[1];
        Map<String, Object> config = new HashMap<>(Map.of(
            "bootstrap.servers", args[0], "group.id", name, "group.protocol", "classic",
            "auto.commit.interval.ms", 200, "heartbeat.interval.ms", 500, "enable.metrics.push", false));
        for (String setting : List.of(args).subList(2, args.length)) {
            String[] keyAndValue = setting.split("=", 2);
            config.put(keyAndValue[0], keyAndValue[1]);
        }
        var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(name));
        while (true) {
            for (var record : consumer.poll(Duration.ofMillis(100))) {
                System.out.println("read " + record.partition() + " " + record.offset());
                if (record.value().equals("block")) {
                    Thread.sleep(Long.MAX_VALUE);
                }
                if (record.value().equals("refresh")) {
                    // Asking about a partition that it does not know makes it fetch the topic's metadata.
                    consumer.endOffsets(List.of(new TopicPartition(name, consumer.partitionsFor(name).size())));
                }
            }
        }
    }
}
