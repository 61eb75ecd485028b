//go:build e2e

package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

func TestPageShowsOneStuckPartitionAmongTwoHundred(t *testing.T) {
	t.Parallel()
	const partitions, stuck = 200, 137
	kafka := fake.Start(func(err error) { t.Error(err) })
	var running sync.WaitGroup
	t.Cleanup(func() { running.Wait(); kafka.Close() })
	kafka.CreateTopic("orders", partitions)
	kafka.Commit("billing", "orders", make([]int64, partitions)...)
	for i := range 8 {
		running.Go(func() {
			member := kafka.Join("billing", []string{"orders"}, kgo.ClientID(fmt.Sprintf("<b>biller-%d", i)))
			for member.Pause("orders", stuck); t.Context().Err() == nil; {
				member.Consume(1000, 300*time.Millisecond)
			}
		})
	}
	lagwatch := harness.StartLagwatch(t, "{poll_interval: 500ms, stall_window: 8s}", "--bootstrap-server", kafka.Brokers()).AwaitReady()
	b := startPageBrowser(t)
	b.do(chromedp.Navigate(lagwatch.URL + "/group?name=billing"))
	b.awaitText("h2", "8 members")
	running.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(time.Second) {
			for p := range int32(partitions) {
				kafka.Produce("orders", p, 3)
			}
		}
	})

	b.do(chromedp.Navigate(lagwatch.URL))
	b.awaitText("#groups .cause", "Stuck partition. Partition 137 has been stuck at or after offset 0")
	b.do(chromedp.Click("#groups a.row"))
	b.awaitText("#cause code", "<b>biller-5")
	b.awaitText("#cause pre", "--partition 137 --offset 0")
	b.awaitText("#members tbody tr:first-child", "<b>biller-5")
	b.awaitText("#partitions tbody tr:first-child .pill", "Stuck ")
	b.await(`document.querySelectorAll("#owners i").length == 200 && [...document.querySelectorAll("#owners i.fault")].map(e => e.innerText) == "137"`)
	b.await(`document.querySelector("#owners i.fault").getBoundingClientRect().bottom < innerHeight`) // with no scrolling
	b.lookAtEveryWidth("stuck")

	b.do(chromedp.Click("#cause a"))
	b.await(`location.hash == "#stuck_partition" && document.querySelector(".prose")`)
	b.do(chromedp.Navigate(lagwatch.URL + "/runbook?cluster=default#consumerstalled"))
	b.await(`scrollY > 0 && document.querySelector(":target").innerText == "ConsumerStalled"`)
	b.lookAtEveryWidth("runbook")
	b.expectQuietConsole()
}
