package health

import "testing"

func TestOnlyRandomTokensMakeSiblings(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"cache-3f2b8c1e-9d4a-4b7e-8a21-5c6d7e8f9a0b", "cache-00000000-1111-4222-8333-444444444444"}: true,
		{"cache.9f86d081884c", "cache.a3f5c2d47e10"}:                                                 true,
		{"api-7d9f8b6c5d-x2k4p", "api-5c8d7b9f6-qw7zt"}:                                              true,
		{"agent-x2k4p.cache", "agent-qw7zt.cache"}:                                                   true,
		{"cache-9f86d081884c", "index-a3f5c2d47e10"}:                                                 false,
		{"payments-v1", "payments-v2"}:                                                               false,
		{"payments-v2456", "payments-v2457"}:                                                         false,
		{"worker-0", "worker-1"}:                                                                     false,
		{"export-20260101", "export-20260102"}:                                                       false,
		{"orders-north", "orders-south"}:                                                             false,
	} {
		if first, second := baseName(pair[0]), baseName(pair[1]); (first != "" && first == second) != want {
			t.Errorf("%q have the stems %q and %q", pair, first, second)
		}
	}
}
