import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/** A streams group that reads a topic through a repartition topic. Arguments: brokers, name, state folder. */
public class CopyStream {
    public static void main(String[] args) {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", args[0]);
        settings.put("application.id", args[1]);
        settings.put("state.dir", args[2]);
        settings.put("group.protocol", "streams");
        settings.put("commit.interval.ms", "200");
        settings.put("repartition.purge.interval.ms", "200");
        settings.put("default.key.serde", "org.apache.kafka.common.serialization.Serdes$StringSerde");
        settings.put("default.value.serde", "org.apache.kafka.common.serialization.Serdes$StringSerde");

        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(args[1]).selectKey((key, value) -> String.valueOf(System.nanoTime())).repartition().foreach((key, value) -> {});
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}
