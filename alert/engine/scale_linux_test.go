package engine

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

func cpuTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	must(tb, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPlatform has 10,000 groups. Its kinds take turns and report CPU time, so that they compare on a busy machine too.
func BenchmarkPlatform(b *testing.B) {
	platforms := map[string]*platform{}
	for _, kind := range []string{"none", "teams", "overrides"} {
		platforms[kind] = newPlatform(b, kind, 500)
		platforms[kind].cluster.Options.PollInterval = 15 * time.Second
	}
	compare := func(name string, measure func(*platform)) {
		b.Run(name, func(b *testing.B) {
			spent := map[string]time.Duration{}
			for b.Loop() {
				for kind, p := range platforms {
					runtime.GC()
					began := cpuTime(b)
					measure(p)
					spent[kind] += cpuTime(b) - began
				}
			}
			for kind, total := range spent {
				b.ReportMetric(total.Seconds()*1000/float64(b.N), kind+"-cpu-ms")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
	again := func(p *platform) { p.poll(p.evaluator.Report(p.cluster.Name)) }
	compare("poll", func(p *platform) { p.poll(p.next()) }) // measuring, judging and alerting, with no network
	compare("alerting", again)
	compare("reload", func(p *platform) {
		must(b, p.Configure(p.config))
		again(p)
	})
	compare("alerts_api", func(p *platform) { p.Find(func(*notify.Identity, alert.State) bool { return true }, 0, 100) })
	compare("add_silence", func(p *platform) {
		added, err := p.AddSilence(silenceOf("team7-.*"))
		must(b, err)
		p.work()
		_, err = p.router.ExpireSilence(added.ID, time.Now())
		must(b, err)
	})
}
