package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// ConnectWorker is one worker of a distributed Kafka Connect cluster.
type ConnectWorker struct {
	*Process
	// Address is also its id, by which Connect names it.
	Address string
	URL     string
}

// CompileSink compiles a sink connector from one Java file that has no package, and returns the folder of plugins.
func (k *Kafka) CompileSink(source string) (plugins string) {
	k.t.Helper()
	plugins = k.t.TempDir()
	classes := filepath.Join(plugins, "sink")
	services := filepath.Join(classes, "META-INF", "services")
	Must(k.t, os.MkdirAll(services, 0o755))
	WriteFile(k.t, services, "org.apache.kafka.connect.sink.SinkConnector", strings.TrimSuffix(filepath.Base(source), ".java"))
	javac := Need(k.t, "javac", "default-jdk-headless")
	Must(k.t, Run(k.t, javac, "-proc:none", "-cp", filepath.Join(k.Version.jars(k.t), "*"), "-d", classes, source).Err())
	return plugins
}

// StartConnectWorker adds a worker to the Connect cluster of that name, which is also its group and the start of its topics' names.
// It does not wait: see AwaitReady.
func (k *Kafka) StartConnectWorker(cluster, plugins string) *ConnectWorker {
	k.t.Helper()
	address := FreeAddress(k.t)
	file := WriteFile(k.t, k.t.TempDir(), "connect.properties", fmt.Sprintf(`
bootstrap.servers=%[1]s
listeners=http://%[2]s
plugin.path=%[3]s
plugin.discovery=service_load
group.id=%[4]s
config.storage.topic=%[4]s-configs
offset.storage.topic=%[4]s-offsets
status.storage.topic=%[4]s-statuses
config.storage.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
offset.storage.partitions=1
status.storage.partitions=1
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.storage.StringConverter
offset.flush.interval.ms=500
consumer.session.timeout.ms=6000
consumer.heartbeat.interval.ms=500
`, k.Bootstrap(), address, plugins, cluster))
	process := k.StartJava("org.apache.kafka.connect.cli.ConnectDistributed", file)
	return &ConnectWorker{Process: process, Address: address, URL: "http://" + address}
}

// AwaitReady waits until the worker has joined its cluster.
func (w *ConnectWorker) AwaitReady() *ConnectWorker {
	w.t.Helper()
	w.Await("Connect to be ready", func() error {
		_, err := get(w.URL + "/health")
		return err
	})
	return w
}

// Call sends a request to its REST API, again while a rebalance makes it fail. The body may be nil.
func (w *ConnectWorker) Call(method, path string, body map[string]string) {
	w.t.Helper()
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // It is only text.
	}
	w.Await(method+" "+path, func() error {
		request, err := http.NewRequest(method, w.URL+path, bytes.NewReader(encoded))
		Must(w.t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := (&http.Client{Timeout: Patience}).Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if answer, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("%s: %s", response.Status, answer)
		}
		return nil
	})
}

// Status returns Connect's own JSON for a connector's status, or "" if it gives none.
func (w *ConnectWorker) Status(connector string) string {
	status, _ := get(w.URL + "/connectors/" + connector + "/status")
	return status
}
