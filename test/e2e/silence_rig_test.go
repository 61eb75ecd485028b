//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"lagwatch/alert/route"
	"lagwatch/test/harness"
)

const adminToken = "sesame"

// adminTokenFlag returns the flag that gives a daemon adminToken.
func adminTokenFlag(t *testing.T) string {
	return "--web.admin-token-file=" + harness.WriteFile(t, t.TempDir(), "token", adminToken)
}

// addSilence silences the alerts that have a label for an hour, as a script would. The answer must be 200.
func addSilence(t *testing.T, daemon *harness.Lagwatch, label, value string) (added route.Silence) {
	t.Helper()
	wanted, err := json.Marshal(route.Silence{Matchers: []route.Matcher{{Name: label, Op: "=", Value: value}}, EndsAt: time.Now().Add(time.Hour)})
	harness.Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, daemon.URL+"/api/v1/silences", bytes.NewReader(wanted))
	harness.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := (&http.Client{Timeout: harness.Patience}).Do(request)
	harness.Must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the silence was answered %s: %s", response.Status, answer)
	}
	harness.Must(t, json.Unmarshal(answer, &added))
	return added
}

func expectSilence(t *testing.T, daemon *harness.Lagwatch, id string) {
	t.Helper()
	var all []route.Silence
	daemon.JSON("/api/v1/silences", &all)
	if !slices.ContainsFunc(all, func(s route.Silence) bool { return s.ID == id }) {
		t.Errorf("the silence %s is not among %+v", id, all)
	}
}
