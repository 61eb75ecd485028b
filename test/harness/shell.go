package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"lagwatch/internal/text"
)

// Shell runs a command line as a user would paste it, with lagwatch and the scripts of Kafka's tools on the path.
func (k *Kafka) Shell(command string) Result {
	k.t.Helper()
	dir := k.t.TempDir()
	for script, tool := range map[string]Tool{
		"kafka-consumer-groups.sh": ConsumerGroups, "kafka-share-groups.sh": ShareGroups, "kafka-streams-groups.sh": StreamsGroups,
		"kafka-console-consumer.sh": ConsoleConsumer, "kafka-transactions.sh": Transactions,
	} {
		java, args := k.Version.Java(k.t, tool.class(k.Version))
		launcher := fmt.Sprintf("#!/bin/sh\nexec %s %s \"$@\"\n", java, text.Command(args...))
		Must(k.t, os.WriteFile(filepath.Join(dir, script), []byte(launcher), 0o700))
	}
	path := strings.Join([]string{dir, filepath.Dir(Binary(k.t)), os.Getenv("PATH")}, string(os.PathListSeparator))
	return Run(k.t, "env", "PATH="+path, "bash", "-c", command)
}
