package harness

import (
	_ "embed"
	"testing"
)

//go:embed flink-pom.xml
var flinkPOM string

// StartFlink runs a Java source file in the background, with the jars of Flink and of its Kafka connector.
// A job that it executes runs on a mini cluster in the same JVM.
func StartFlink(t testing.TB, source string, args ...string) *Process {
	t.Helper()
	// A mini cluster leaves files behind when it is killed.
	java, args := javaCommand(t, mavenJars(t, "flink", flinkPOM), append([]string{"-Djava.io.tmpdir=" + t.TempDir(), source}, args...)...)
	return Start(t, java, args...)
}
