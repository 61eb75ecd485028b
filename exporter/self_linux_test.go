package exporter

import "testing"

// Dashboards and alerts query these by name.
func TestScrapeHasTheProcessFamilies(t *testing.T) {
	scrape := parsed(t, exporting(Options{}, billing().PollNow()))
	for _, name := range []string{
		"process_cpu_seconds_total", "process_start_time_seconds",
		"process_resident_memory_bytes", "process_virtual_memory_bytes", "process_virtual_memory_max_bytes",
		"process_open_fds", "process_max_fds",
		"process_network_receive_bytes_total", "process_network_transmit_bytes_total",
	} {
		if _, found := scrape[name+"{}"]; !found {
			t.Errorf("the scrape lacks %s", name)
		}
	}
}
