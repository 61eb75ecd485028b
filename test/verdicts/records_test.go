package verdicts

import (
	"maps"
	"testing"
	"time"

	"lagwatch/alert/engine"
	"lagwatch/alert/history"
)

func TestTimeWithAnUnsureTailCountsAsWatched(t *testing.T) {
	inWorld(t, func(w *world) {
		began := time.Now()
		payments := w.Topic("payments", 1)
		orders, billing, hang := w.healthy(1)
		billing.Join(orders, payments)
		payments.Produce(0, 6)
		w.poll()
		billing.Commit(payments, 0, 5)
		w.run(time.Minute)
		payments.Produce(0, 4)
		w.run(20 * time.Hour)
		hang()
		w.run(40 * time.Minute)
		w.keepUp(billing, orders)
		w.run(3 * time.Hour)
		w.expectStatus("billing", "payments", "unknown")

		rows, err := w.engine.Report(w.t.Context(), history.Period{Since: began, Until: time.Now()}, engine.EveryIncident)
		w.must(err)
		if row := rows[0]; row.OnTime.Value < 0.975 || row.OnTime.Value > 0.985 || row.NotWatched > 0.01 {
			w.fatalf("the report is %+v, want 98%% on time and all of it watched", row)
		}
	})
}

func TestIncidentOfADormantGroupsLossListsThatLoss(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		orders.ProduceAt(0, 1000, w.Now.Add(-2*day))
		w.Group("old").Commit(orders, 0, 10)
		w.run(2 * time.Hour)
		orders.DeleteBefore(0, 500)
		w.run(day)

		incidents, _, err := w.engine.FindIncidents(w.t.Context(), engine.IncidentQuery{Selects: func(*history.IndexEntry) bool { return true }}, 0, 10)
		w.must(err)
		lost := map[string]int64{}
		for _, found := range incidents {
			lost[found.Alerts[0]] += found.Lost
		}
		if want := map[string]int64{"DormantGroup": 490, "DormantGroupLostData": 490}; !maps.Equal(lost, want) {
			w.fatalf("the incidents have lost %v, want %v", lost, want)
		}
	})
}
