import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A Flink job that prints the value of each record, and runs on when its checkpoints fail. The arguments
 * are the brokers, a name that is both the topic and the group, and the folder for checkpoints.
 */
public class PrintingJob {
    public static void main(String[] args) throws Exception {
        var config = new Configuration();
        config.setString("execution.checkpointing.interval", "500ms");
        config.setString("execution.checkpointing.dir", "file://" + args[2]);
        config.setString("execution.checkpointing.tolerable-failed-checkpoints", "1000000");
        for (String server : new String[] {"jobmanager.bind-host", "taskmanager.bind-host", "rest.bind-address"}) {
            config.setString(server, "127.0.0.1");
        }
        var source = KafkaSource.<String>builder()
            .setBootstrapServers(args[0])
            .setTopics(args[1])
            .setGroupId(args[1])
            .setValueOnlyDeserializer(new SimpleStringSchema())
            .build();
        var environment = StreamExecutionEnvironment.createLocalEnvironment(1, config);
        environment.fromSource(source, WatermarkStrategy.noWatermarks(), "kafka").print();
        environment.execute();
    }
}
