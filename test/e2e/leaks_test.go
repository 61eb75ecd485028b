//go:build e2e

package e2e

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.etcd.io/bbolt"

	"lagwatch/internal/store"
	"lagwatch/test/harness"
)

// privateText is in the records, and must be in nothing that the daemon writes or serves.
const privateText = "card-4111-of-a-customer!"

// privateRecords returns records that have privateText in their keys, values and headers.
func privateRecords(topic string, n int) []*kgo.Record {
	// JSON has bytes in base64. With these gaps, one of the three copies starts a group of three bytes.
	content := []byte(privateText + " " + privateText + " " + privateText)
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Key: content, Value: content, Headers: []kgo.RecordHeader{{Key: privateText, Value: content}}}
	}
	return records
}

// checkNoRecordLeaked stops the daemon, so that its state file is complete and can be opened.
func (s *scene) checkNoRecordLeaked() {
	s.t.Helper()
	outputs := map[string]string{}
	for _, path := range []string{"/metrics", "/", "/group?cluster=real&name=" + s.name} {
		outputs[path] = s.Get(path)
	}
	for _, list := range []string{
		"groups", "groups/topics", "groups/partitions", "groups/members", "topics", "topics/partitions",
		"alerts", "events", "incidents", "report", "receivers",
	} {
		outputs["the API"] += s.Get("/api/v1/" + list)
	}
	s.Stop()
	outputs["the log"], outputs["the state file"] = s.Logs(), s.stateFileText()
	for _, request := range s.hook.Requests() {
		outputs["a message"] += string(request.Body)
	}

	s.checkSays(outputs["the log"], "poll published") // This line shows that the level is debug.
	for place, text := range outputs {
		if strings.Contains(text, privateText) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(privateText))) {
			s.t.Errorf("the content of a record is in %s", place)
		}
	}
}

// stateFileText returns the file's bytes, and then its rows inflated, since a search cannot see into a deflated one.
func (s *scene) stateFileText() string {
	s.t.Helper()
	path := filepath.Join(s.Dir, "data", store.FileName)
	content, err := os.ReadFile(path)
	harness.Must(s.t, err)
	text := bytes.NewBuffer(content)

	file, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true})
	harness.Must(s.t, err)
	defer file.Close()
	harness.Must(s.t, file.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(_ []byte, table *bbolt.Bucket) error {
			return table.ForEach(func(_, row []byte) error {
				// The deflated part follows the checksum, and in most tables also a byte that marks it.
				for _, start := range []int{crc32.Size, crc32.Size + 1} {
					_, _ = io.Copy(text, flate.NewReader(bytes.NewReader(row[min(start, len(row)):]))) // Many rows are not deflated.
				}
				return nil
			})
		})
	}))
	return text.String()
}
