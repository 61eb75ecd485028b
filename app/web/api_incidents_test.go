package web

import (
	"encoding/json"
	"net/http"
	"testing"

	"lagwatch/app/view"
)

func TestIncidentsAreListedFilteredAndFoundByID(t *testing.T) {
	r, _ := shop(t)
	const list = "/api/v1/incidents?group=warehouse"
	r.await(list, `"lost":60`)
	var answer struct{ Items []view.Incident }
	must(t, json.Unmarshal([]byte(r.expect(list, http.StatusOK, `"ended":null`, `"alerts":["DataLost"]`)), &answer))
	r.expect("/api/v1/incidents/"+answer.Items[0].ID, http.StatusOK, `"curve":[[`, `"kind":"began"`)
	r.expect("/api/v1/incidents/nothing", http.StatusNotFound, "no incident")

	for _, query := range []string{"state=open", "q=datalost", "q=CRITICAL", "q=prod", "since=1h", "topic=orders", "until=2999-01-01T00:00:00Z"} {
		r.expect(list+"&"+query, http.StatusOK, `"total":1`)
	}
	for _, query := range []string{"state=ended", "q=zebra", "until=7d", "topic=Refunds"} {
		r.expect(list+"&"+query, http.StatusOK, `"items":[],"total":0`)
	}
	for _, query := range []string{"state=firing", "since=yesterday", "since=1h&until=2h"} {
		r.expect(list+"&"+query, http.StatusBadRequest)
	}
}

func TestTheReportHasARowForEachGroup(t *testing.T) {
	r, _ := shop(t)
	r.await("/api/v1/report?group=warehouse", `"incidents":1,"lost":60`)
	r.expect("/api/v1/report", http.StatusOK, `"total":4`)
	r.expect("/api/v1/report?until=1h", http.StatusOK, `"on_time":null,"not_watched":1`)
	r.expect("/api/v1/report?team=nobody", http.StatusNotFound, "no team is named")
	r.expect("/api/v1/report?since=2999-01-01T00:00:00Z", http.StatusBadRequest, "in the past")
}
