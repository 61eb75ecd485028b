package harness

import (
	_ "embed"
	"path/filepath"
	"slices"
	"testing"
)

// Version is a release of Apache Kafka.
type Version string

// The releases under test. Kafka28 runs on ZooKeeper, the others in KRaft mode.
const (
	Kafka4  Version = "4.4.0"
	Kafka39 Version = "3.9.2"
	Kafka28 Version = "2.8.2"
)

//go:embed pom.xml
var pom string

const logging = `log4j.rootLogger=WARN, stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{HH:mm:ss.SSS} %p %c{1} %m%n
`

// jars returns the folder that holds the release, which Maven fills on first use.
func (v Version) jars(t testing.TB) string {
	t.Helper()
	return mavenJars(t, "kafka-"+string(v), pom, "-Dkafka="+string(v), "-Pkafka"+string(v[:1]))
}

// mavenJars returns a folder with the jars that a pom depends on, and the settings for their logs.
func mavenJars(t testing.TB, name, pom string, flags ...string) string {
	t.Helper()
	return cached(t, name, pom+logging, func(dir string) {
		WriteFile(t, dir, "log4j.properties", logging)
		args := slices.Concat([]string{"--batch-mode", "--quiet", "--file", WriteFile(t, dir, "pom.xml", pom)}, flags, []string{
			"-DincludeScope=runtime", "-DoutputDirectory=" + dir, "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
		})
		Must(t, Run(t, Need(t, "mvn", "maven"), args...).Err())
	})
}

// Java returns the command that starts a small JVM with the release on its class
// path. Args are JVM options, a class or a source file, and its arguments.
func (v Version) Java(t testing.TB, args ...string) (program string, allArgs []string) {
	t.Helper()
	return javaCommand(t, v.jars(t), args...)
}

func javaCommand(t testing.TB, jars string, args ...string) (program string, allArgs []string) {
	t.Helper()
	program = Need(t, "java", "default-jdk-headless")
	return program, slices.Concat([]string{
		// These JVMs are short-lived and share few cores, so start-up is all that counts.
		"-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-XX:-PrintWarnings", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-Djava.net.preferIPv4Stack=true",
		"-Dlog4j.configuration=file:" + filepath.Join(jars, "log4j.properties"),
		"-cp", filepath.Join(jars, "*"),
	}, args)
}

// Tool is one of Kafka's command-line tools, named by its class in 4.x.
type Tool string

// The tools, as their scripts are called.
const (
	ConsumerGroups  Tool = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
	ShareGroups     Tool = "org.apache.kafka.tools.consumer.group.ShareGroupCommand"
	StreamsGroups   Tool = "org.apache.kafka.tools.streams.StreamsGroupCommand"
	ConsoleConsumer Tool = "org.apache.kafka.tools.consumer.ConsoleConsumer"
	Transactions    Tool = "org.apache.kafka.tools.TransactionsCommand"
	ACLs            Tool = "org.apache.kafka.tools.AclCommand"
	Configs         Tool = "org.apache.kafka.tools.ConfigCommand"
)

func (tool Tool) class(v Version) string {
	moved := v == Kafka28 && tool == ConsumerGroups || v != Kafka4 && (tool == ACLs || tool == Configs)
	if moved {
		return "kafka.admin" + filepath.Ext(string(tool))
	}
	return string(tool)
}

// Tool runs one of Kafka's tools against the cluster, and returns its standard
// output. It fails the test unless the tool exits with 0.
func (k *Kafka) Tool(tool Tool, args ...string) string {
	k.t.Helper()
	result := k.TryTool(tool, args...)
	Must(k.t, result.Err())
	return result.Stdout
}

// TryTool is Tool for a run that may fail. Both add --bootstrap-server unless
// args has it, and give the JVM the options that the brokers have.
func (k *Kafka) TryTool(tool Tool, args ...string) Result {
	k.t.Helper()
	if !slices.Contains(args, "--bootstrap-server") {
		args = append([]string{"--bootstrap-server", k.Bootstrap()}, args...)
	}
	return k.runJava(tool.class(k.Version), args...)
}

func (k *Kafka) runJava(class string, args ...string) Result {
	k.t.Helper()
	java, args := k.Version.Java(k.t, slices.Concat(k.JVM, []string{class}, args)...)
	return Run(k.t, java, args...)
}

// StartJava runs a class or a Java source file in the background, with Kafka's jars.
func (k *Kafka) StartJava(class string, args ...string) *Process {
	k.t.Helper()
	java, args := k.Version.Java(k.t, slices.Concat(k.JVM, []string{class}, args)...)
	return Start(k.t, java, args...)
}
