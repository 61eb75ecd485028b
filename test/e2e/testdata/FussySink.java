import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/**
 * A sink that drops its records. Every task fails on one that starts with "bad for all", and task N on one
 * that starts with "bad for N". As in real sinks, the record is quoted in the exception.
 */
public class FussySink extends SinkConnector {
    @Override public String version() { return "1"; }
    @Override public ConfigDef config() { return new ConfigDef(); }
    @Override public void start(Map<String, String> settings) {}
    @Override public void stop() {}
    @Override public Class<? extends Task> taskClass() { return FussyTask.class; }

    @Override public List<Map<String, String>> taskConfigs(int count) {
        return IntStream.range(0, count).mapToObj(id -> Map.of("id", String.valueOf(id))).toList();
    }

    public static class FussyTask extends SinkTask {
        private String id;

        @Override public String version() { return "1"; }
        @Override public void start(Map<String, String> settings) { id = settings.get("id"); }
        @Override public void stop() {}

        @Override public void put(Collection<SinkRecord> records) {
            for (SinkRecord record : records) {
                String value = String.valueOf(record.value());
                if (value.startsWith("bad for all") || value.startsWith("bad for " + id)) {
                    throw new IllegalStateException("could not write " + value, new NumberFormatException(value));
                }
            }
        }
    }
}
