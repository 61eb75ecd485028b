package engine

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"lagwatch/internal/store"
)

// damage flips a bit in the checksum of each row of a table that is picked, so that the start recovers the file without those.
func (u *upgrade) damage(table string, picks func(index int, row []byte) bool) {
	u.t.Helper()
	db, err := bbolt.Open(filepath.Join(u.dir, store.FileName), 0o600, nil)
	must(u.t, err)
	defer db.Close()
	must(u.t, db.Update(func(tx *bbolt.Tx) error {
		bucket, picked, index := tx.Bucket([]byte(table)), map[string][]byte{}, 0
		must(u.t, bucket.ForEach(func(key, row []byte) error {
			if picks(index, row) {
				picked[string(key)] = bytes.Clone(row)
			}
			index++
			return nil
		}))
		if len(picked) == 0 {
			u.t.Fatalf("no row of %s was picked", table)
		}
		for key, row := range picked {
			row[0] ^= 1
			must(u.t, bucket.Put([]byte(key), row))
		}
		return nil
	}))
}

func allRows(int, []byte) bool { return true }

// expectFirings checks that an address has accepted each of some firings since the upgrade.
func (u *upgrade) expectFirings(host string, alerts ...string) {
	u.t.Helper()
	sent := u.sent()
	for _, name := range alerts {
		if !slices.ContainsFunc(sent, func(n news) bool { return n.host == host && n.alert == name && n.firing }) {
			u.t.Errorf("%s has not heard of %s", host, name)
		}
	}
}

// expectNoOpenPages checks that every alert at some PagerDuty services has been resolved.
func (u *upgrade) expectNoOpenPages(hosts ...string) {
	u.t.Helper()
	for _, n := range stillOpen(u.newsIn(u.old.Before), u.sent()) {
		if slices.Contains(hosts, n.host) {
			u.t.Errorf("%s still takes %s to be firing, under %s", n.host, n.alert, n.key)
		}
	}
}

func TestAQueuedMessageWhoseAlertsWereLostToDamageIsStillOwed(t *testing.T) {
	inUpgrade(t, "outage-format-2", func(u *upgrade) {
		u.damage("message_bodies", allRows)
		u.open()
		u.run(catchUpTime, u.traffic)
		u.expectFirings("chat", "ConsumerStalled late", "PartitionsUnknown")
		u.recoverAll()
		u.expectNoOpenPages("pager", "oncall", "deaf", "fussy", "pay")
	})
}

func TestAQueuedFiringWhoseAlertWasLostToDamageIsStillSentAndResolved(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		u.damage("alerts", allRows)
		u.open()
		u.wait(2 * time.Minute) // With no poll, nothing can raise the alerts anew.
		u.expectFirings("chat", "ConsumerStalled late", "PartitionsUnknown")
		u.recoverAll()
		before := stillOpen(u.newsIn(u.old.Before))
		for about, n := range stillOpen(u.sent()) {
			if _, wasOpen := before[about]; !wasOpen {
				u.t.Errorf("%s was told of %s, and not of its end", n.host, n.alert)
			}
		}
	})
}

func TestAnAddressWhoseRecordWasLostToDamageMissesNothing(t *testing.T) {
	const addresses = 10
	for lost := range addresses {
		inUpgrade(t, "outage-format-2", func(u *upgrade) {
			u.damage("deliveries", func(index int, _ []byte) bool { return index == lost })
			u.open()
			u.run(catchUpTime, u.traffic)
			u.expectFirings("chat", "ConsumerStalled late", "DataLost spill", "DataLost twice")
			u.expectFirings("am-1", "ConsumerStalled late", "DataLost stages")
			u.expectFirings("am-2", "ConsumerStalled late", "DataLost stages")
			u.recoverAll()
			u.expectNoOpenPages("pager", "oncall", "deaf", "fussy", "pay")
		})
	}
}

func TestATeamWhoseFileIsBrokenKeepsItsPagerDutyKeyWithoutItsQueue(t *testing.T) {
	inUpgrade(t, "outage-format-2", func(u *upgrade) {
		isOfPay := func(_ int, row []byte) bool { return bytes.Contains(row, []byte(`"receiver":"pay"`)) }
		u.damage("deliveries", isOfPay)
		u.damage("outbox", isOfPay)
		mend := u.breakTeamFile()
		u.open()
		u.run(catchUpTime, u.traffic)
		mend()
		u.recoverAll()
		u.expectNoOpenPages("pay")
	})
}

func TestAnIncidentWhoseIndexEntryWasLostToDamageIsIndexedAgain(t *testing.T) {
	convert := func(damage func(*upgrade)) (rows map[string]string) {
		inUpgrade(t, "outage-format-2", func(u *upgrade) {
			damage(u)
			u.editState(func(*store.Store) {})
			rows = everyRow(u.t, u.dir)
		})
		return rows
	}
	want, got := convert(func(*upgrade) {}), convert(func(u *upgrade) { u.damage("incident_index", allRows) })
	if !maps.Equal(got, want) {
		t.Errorf("there are %d rows of %d, or some differ", len(got), len(want))
	}
}
