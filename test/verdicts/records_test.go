package verdicts

import (
	"testing"
	"time"

	"lagwatch/alert/incident"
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

		rows, err := w.engine.Report(incident.Period{Since: began, Until: time.Now()})
		w.must(err)
		if row := rows[0]; row.OnTime.Value < 0.975 || row.OnTime.Value > 0.985 || row.NotWatched > 0.01 {
			w.fatalf("the report is %+v, want 98%% on time and all of it watched", row)
		}
	})
}
