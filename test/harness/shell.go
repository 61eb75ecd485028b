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
		"kafka-consumer-groups": ConsumerGroups, "kafka-share-groups": ShareGroups, "kafka-streams-groups": StreamsGroups,
		"kafka-console-consumer": ConsoleConsumer, "kafka-transactions": Transactions, "kafka-configs": Configs,
	} {
		java, args := k.Version.Java(k.t, tool.class(k.Version))
		launcher := fmt.Sprintf("#!/bin/sh\nexec %s %s \"$@\"\n", java, text.Command(args...))
		// Apache's scripts end in .sh, and those of other distributions do not.
		for _, name := range []string{script + ".sh", script} {
			Must(k.t, os.WriteFile(filepath.Join(dir, name), []byte(launcher), 0o700))
		}
	}
	path := strings.Join([]string{dir, filepath.Dir(Binary(k.t)), os.Getenv("PATH")}, string(os.PathListSeparator))
	return Run(k.t, "env", "PATH="+path, "bash", "-c", command)
}
