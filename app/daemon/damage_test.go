package daemon

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheAlertAboutADamagedStateFileNamesItsShard(t *testing.T) {
	dir, in := t.TempDir(), newInbox(t)
	state := filepath.Join(dir, "state")
	if err := errors.Join(os.Mkdir(state, 0o700), os.WriteFile(filepath.Join(state, "lagwatch.db"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	p := startIn(t, dir, watching(behind(t))+in.receiver+"shard: 1/3")
	p.awaitAlert(in, "firing StateFileFailing")
	if _, alerts := p.get("/api/v1/alerts?q=StateFileFailing"); !strings.Contains(alerts, `"labels":{"shard":"1/3"}`) {
		t.Errorf("it has no shard label: %s", alerts)
	}
}
