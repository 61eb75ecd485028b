package alert

import (
	"encoding/json"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

func TestAnAlertComesBackWithItsCluster(t *testing.T) {
	blue, green := lagtest.New(), lagtest.New()
	orders := blue.Topic("orders", 1)
	blue.Group("billing").Join(orders).CatchUp(orders)
	orders.Produce(0, 100)
	rules, err := Compile([]Rule{{Name: "Behind", When: []string{"lag > 0"}, For: new(5 * time.Minute)}}, nil, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	e := NewEvaluator(nil, nil, nil)
	e.Configure(rules, []string{blue.Name}, blue.Now)
	latest := map[string]*Alert{}
	watch := func(cluster *lagtest.Cluster, id string, span time.Duration) {
		for end := cluster.Now.Add(span); cluster.Now.Before(end); {
			report := cluster.Poll()
			report.ClusterID, blue.Now, green.Now = id, cluster.Now, cluster.Now
			changed := map[*Alert]bool{}
			for _, change := range e.Step(report) {
				if changed[change.Alert] {
					t.Errorf("%s has two transitions in one step", change.Name)
				}
				changed[change.Alert] = true
				latest[change.Name] = change.Alert
			}
		}
	}

	watch(blue, "blue", 6*time.Minute)
	first := latest["Behind"]
	watch(green, "green", changeFiresFor-time.Minute)
	if first.FiredAt.IsZero() || first.State() != Resolved || first.Recovered || latest[clusterChanged].State() != Firing {
		t.Fatalf("%+v\n%+v", first, latest[clusterChanged])
	}
	if watch(green, "green", 2*time.Minute); latest[clusterChanged].State() != Resolved {
		t.Errorf("%+v", latest[clusterChanged])
	}

	stored, _ := json.Marshal(e.ClusterHistory(blue.Name))
	var restored ClusterHistory
	if err := json.Unmarshal(stored, &restored); err != nil {
		t.Fatal(err)
	}
	e = NewEvaluator(nil, nil, []*ClusterHistory{&restored})
	e.Configure(rules, []string{blue.Name}, blue.Now)
	watch(blue, "blue", time.Second)
	if again := latest["Behind"]; again.State() != Firing || !again.Since.Equal(first.Since) || latest[clusterChanged].Labels[newClusterLabel] != "blue" {
		t.Errorf("%+v\n%+v", again, latest[clusterChanged])
	}
}
