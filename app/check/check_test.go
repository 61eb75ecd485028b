package check

import (
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/alert/notify"
	"lagwatch/collector"
	"lagwatch/collector/kafka"
	"lagwatch/internal/fake"
	"lagwatch/internal/setting"
)

// What Kafka really answers without an ACL is tested in test/e2e.

func startCluster(t *testing.T, groups ...string) *fake.Cluster {
	cluster := fake.Start(func(err error) { t.Fatal(err) })
	t.Cleanup(cluster.Close)
	cluster.CreateTopic("orders", 1)
	for _, group := range groups {
		cluster.Commit(group, "orders", 0)
	}
	return cluster
}

func clusterAt(brokers ...string) collector.Cluster {
	return collector.Cluster{Name: "prod", Options: kafka.Options{Brokers: brokers}}
}

func run(t *testing.T, cluster collector.Cluster) Section {
	return Clusters(t.Context(), []collector.Cluster{cluster}, time.Minute)[0]
}

func expect(t *testing.T, s Section, failed bool, wants ...string) {
	t.Helper()
	if s.Failed() != failed {
		t.Errorf("failed is %t:\n%s", !failed, s)
	}
	for _, want := range wants {
		if !strings.Contains(s.String(), want) {
			t.Errorf("%q is not in:\n%s", want, s)
		}
	}
}

func closedAddress(t *testing.T) *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr)
}

// answer has the cluster answer every request of one kind.
func answer[Request kmsg.Request](cluster *fake.Cluster, key kmsg.Key, reply func(Request) kmsg.Response) {
	cluster.Fake.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		return reply(request.(Request)), nil, true
	})
}

func denyGroups(cluster *fake.Cluster, denied func(group string) bool) {
	answer(cluster, kmsg.DescribeGroups, func(request *kmsg.DescribeGroupsRequest) kmsg.Response {
		response := request.ResponseKind().(*kmsg.DescribeGroupsResponse)
		for _, name := range request.Groups {
			group := kmsg.DescribeGroupsResponseGroup{Group: name}
			if denied(name) {
				group.ErrorCode = kerr.GroupAuthorizationFailed.Code
			}
			response.Groups = append(response.Groups, group)
		}
		return response
	})
}

func TestAnOpenClusterHasEveryFeatureAndIsOnlyRead(t *testing.T) {
	cluster := startCluster(t, "a", "b")
	var sent sync.Map
	cluster.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		if metadata, ok := request.(*kmsg.MetadataRequest); ok && metadata.AllowAutoTopicCreation {
			t.Error("a request may create a topic")
		}
		sent.Store(kmsg.NameForKey(request.Key()), true)
		return nil, nil, false
	})

	got := regexp.MustCompile(`:\d+`).ReplaceAllString(run(t, clusterAt(cluster.Brokers())).String(), ":port")
	want := `Cluster prod: PLAINTEXT, as User:ANONYMOUS
  ok    broker 0 at 127.0.0.1:port
  ok    broker 1 at 127.0.0.1:port
  ok    broker 2 at 127.0.0.1:port
  on    lag, age and loss (2 groups, 1 topic)
  on    retention forecast by time
  on    retention forecast by size
  on    offset expiry
  on    reading tails: Read is granted on every topic
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	for name := range sent.Range {
		if !regexp.MustCompile(`^(ApiVersions|Metadata|List|Describe)`).MatchString(name.(string)) {
			t.Errorf("sent %s", name)
		}
	}
}

func TestAnEmptyGroupListGetsItsLikelyCause(t *testing.T) {
	empty := startCluster(t)
	expect(t, run(t, clusterAt(empty.Brokers())), false, "warn  no group is listed, and no ACL seems to hide any")

	denyGroups(empty, func(string) bool { return true })
	expect(t, run(t, clusterAt(empty.Brokers())), true, "warn  no group is listed, most likely because Kafka hides",
		"--add --allow-principal User:ANONYMOUS --operation Describe --group '*'\n")

	filtered := clusterAt(startCluster(t, "orders-app").Brokers())
	filtered.Groups.Include = setting.MustPatterns("orders")
	expect(t, run(t, filtered), false, "warn  the groups filter leaves out all 1")
}

func TestClosedGroupsAreNamedSafely(t *testing.T) {
	cluster := startCluster(t, "open", "it's; $(x)", "--topic", "\x1b[2J")
	denyGroups(cluster, func(group string) bool { return group != "open" })
	expect(t, run(t, clusterAt(cluster.Brokers())), false, "part  lag, age and loss (1 group, 1 topic): needs Describe on 3 more groups",
		`--operation Describe $'--group=\033[2J' --group=--topic '--group=it'\''s; $(x)'`+"\n")
}

func TestARightOnSomeGroupsIsCalledPartial(t *testing.T) {
	cluster := startCluster(t, "open")
	denyGroups(cluster, func(group string) bool { return group != "open" })
	expect(t, run(t, clusterAt(cluster.Brokers())), false, "needs Describe on all groups to see any that Kafka hides", "--group '*'")
}

func TestOptionalFeaturesAreOffWithoutFailing(t *testing.T) {
	cluster := startCluster(t, "a")
	answer(cluster, kmsg.DescribeConfigs, func(request *kmsg.DescribeConfigsRequest) kmsg.Response {
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = []kmsg.DescribeConfigsResponseResource{{ResourceName: request.Resources[0].ResourceName, ErrorCode: kerr.ClusterAuthorizationFailed.Code}}
		return response
	})
	watched := clusterAt(cluster.Brokers())
	s := run(t, watched)
	expect(t, s, false, "off   retention forecast by size: needs DescribeConfigs on topics\n", "off   offset expiry: needs DescribeConfigs on the cluster")
	if len(s.commands) != 2 {
		t.Errorf("want each command once:\n%s", s)
	}

	watched.OffsetsRetention = time.Hour
	expect(t, run(t, watched), false, "on    offset expiry\n")
}

func TestARefusalOfAnyKindTurnsAFeatureOff(t *testing.T) {
	cluster := startCluster(t, "a")
	answer(cluster, kmsg.DescribeConfigs, func(request *kmsg.DescribeConfigsRequest) kmsg.Response {
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = []kmsg.DescribeConfigsResponseResource{{ResourceName: request.Resources[0].ResourceName, ErrorCode: kerr.PolicyViolation.Code}}
		return response
	})
	answer(cluster, kmsg.DescribeLogDirs, func(request *kmsg.DescribeLogDirsRequest) kmsg.Response {
		response := request.ResponseKind().(*kmsg.DescribeLogDirsResponse)
		response.ErrorCode = kerr.InvalidRequest.Code
		return response
	})
	s := run(t, clusterAt(cluster.Brokers()))
	expect(t, s, false, "off   retention forecast by time: POLICY_VIOLATION", "; this service does not offer DescribeLogDirs", "off   offset expiry: POLICY_VIOLATION")
	if len(s.commands) > 0 {
		t.Errorf("no ACL would help:\n%s", s)
	}
}

func TestIAMGetsActionsInsteadOfCommands(t *testing.T) {
	c := clusterCheck{clients: &clients{Connection: kafka.Connection{Security: kafka.Security{Mechanism: "AWS_MSK_IAM"}}}}
	c.feature("lag", permission{operation: "Describe", resource: "group", iamAction: "DescribeGroup", hidden: true})
	expect(t, c.Section, false, "IAM policy:\n    kafka-cluster:DescribeGroup\n")
}

func TestAnAdvertisedAddressThatCannotBeReachedFails(t *testing.T) {
	cluster, astray := startCluster(t), closedAddress(t)
	answer(cluster, kmsg.Metadata, func(request *kmsg.MetadataRequest) kmsg.Response {
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "127.0.0.1", Port: int32(astray.Port)}}
		return response
	})
	expect(t, run(t, clusterAt(cluster.Brokers())), true, "FAIL  broker 7 at "+astray.String()+": connection refused", "advertised.listeners")
}

func TestBootstrapServersAreEachTried(t *testing.T) {
	cluster, dead := startCluster(t, "a"), closedAddress(t).String()
	other := fake.Start(func(err error) { t.Fatal(err) }, kfake.ClusterID("other"))
	defer other.Close()

	sections := Clusters(t.Context(), []collector.Cluster{clusterAt(dead, cluster.Brokers()), clusterAt(dead), clusterAt(cluster.Brokers(), other.Brokers())}, time.Minute)
	expect(t, sections[0], false, "warn  bootstrap server "+dead+": connection refused")
	expect(t, sections[1], true, "FAIL  "+dead+": connection refused")
	expect(t, sections[2], true, "belong to different clusters")
}

func TestEachReceiverGetsATestMessage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/good" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	receiver := func(name, path string) notify.Receiver {
		return notify.Receiver{Name: name, Webhook: &notify.Webhook{URL: setting.InlineSecret(server.URL + path)}}
	}

	s := Receivers(t.Context(), notify.Receivers{receiver("ops", "/good"), receiver("old", "/secret-path")})
	expect(t, s, true, "ok    ops took a test message", "FAIL  old: ", "403")
	if strings.Contains(s.String(), "secret-path") {
		t.Errorf("the URL is shown:\n%s", s)
	}
	expect(t, Receivers(t.Context(), nil), true, "there is none to notify")
}

func BenchmarkAThousandTopicsAndGroups(b *testing.B) {
	cluster := fake.Start(func(err error) { b.Fatal(err) })
	defer cluster.Close()
	for i := range 1000 {
		name := strconv.Itoa(i)
		cluster.CreateTopic(name, 10)
		cluster.Commit(name, name, 0)
	}
	for b.Loop() {
		if s := Clusters(b.Context(), []collector.Cluster{clusterAt(cluster.Brokers())}, time.Minute)[0]; s.Failed() {
			b.Fatal(s)
		}
	}
}
