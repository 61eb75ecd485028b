package demo

import (
	"time"

	"lagwatch/internal/fake"
)

// Speeds, as multiples of the rate at which records arrive.
const (
	crawling = 0.3
	slow     = 0.6
	steady   = 1
	brisk    = 1.5
	fast     = 10
)

// consumers lists the consumers. Each script ends where it can begin again, so that a
// demo left running stays as varied as a new one.
func consumers() []consumer {
	var (
		orders    = topic{name: "orders", partitions: 6, rate: 20, past: 100, retention: 30 * time.Minute}
		payments  = topic{name: "payments", partitions: 3, rate: 25, past: 30, retention: 30 * time.Minute}
		emails    = topic{name: "emails", partitions: 2, rate: 5, past: 30, retention: time.Hour}
		invoices  = topic{name: "invoices", partitions: 2, rate: 8, past: 30, retention: time.Hour}
		inventory = topic{name: "inventory", partitions: 1, rate: 30, past: 230, retention: 4 * time.Minute}
		clicks    = topic{name: "clicks", partitions: 4, rate: 50, past: 55, retention: time.Minute}
		ledger    = topic{name: "ledger", partitions: 24, rate: 2, past: 5, retention: time.Hour}
		views     = topic{name: "page-views", partitions: 4, rate: 5, hotKey: 45, past: 5, retention: time.Hour}
		locations = topic{name: "locations", partitions: 1, rate: 75, past: 5, retention: time.Hour}
		legacy    = topic{name: "orders-v1", partitions: 1, rate: 2, past: 30, retention: time.Hour}
	)
	return []consumer{
		{"checkout", "is healthy", orders, 0, keepUp},
		{"search-indexer", "is rewound by an operator, and catches up", orders, 70, rewindAndCatchUp},
		{"fraud-scoring", "reads more slowly than records arrive", payments, 5, fallBehind},
		{"geo-enricher", "keeps up, and then slows down", locations, 0, slowDown},
		{"bookkeeper", "keeps failing on one record", ledger, 0, failOnOneRecord},
		{"recommender", "gets most of its records on one partition", views, 0, readHotKey},
		{"email-sender", "hangs, but stays in its group", emails, 0, hang(180)},
		{"billing-export", "crashes, and is restarted minutes later", invoices, 0, crash},
		{"warehouse-loader", "runs close to the end of retention", inventory, 160, holdDistance},
		{"click-analytics", "hangs until retention deletes its unread records", clicks, 40, hang(120)},
		{"audit-trail", "never commits", payments, noCommit, neverCommit},
		{"shipping", "moves to a new topic, and leaves its old commits behind", legacy, 0, moveTo(orders)},
	}
}

func keepUp(r runner) {
	r.sessions(2, func(m *fake.Member) { r.read(m, forever, fast) })
}

func rewindAndCatchUp(r runner) {
	r.session(func(m *fake.Member) { r.read(m, 4, brisk) })
	r.resetBehind(85)
	r.session(func(m *fake.Member) { r.read(m, 180, brisk) })
}

func fallBehind(r runner) {
	r.session(func(m *fake.Member) {
		r.read(m, 240, slow)
		r.read(m, 30, fast)
	})
}

func slowDown(r runner) {
	r.session(func(m *fake.Member) {
		r.read(m, 25, fast)
		r.read(m, 240, crawling)
		r.read(m, 30, fast)
	})
}

func failOnOneRecord(r runner) {
	r.sessions(4, func(m *fake.Member) {
		r.read(m, 6, fast)
		m.Pause(r.topic.name, 9)
		r.read(m, 300, fast)
	})
	r.sessions(4, func(m *fake.Member) { r.read(m, 45, fast) })
}

// readHotKey has a member for each partition, and each can read what four would get without the key.
func readHotKey(r runner) {
	r.sessions(int(r.topic.partitions), func(m *fake.Member) {
		r.read(m, 300, steady)
		r.read(m, 90, fast)
	})
}

func hang(duration int) func(runner) {
	return func(r runner) {
		r.session(func(*fake.Member) { r.idle(duration) })
		r.session(func(m *fake.Member) { r.read(m, 60, fast) })
	}
}

func crash(r runner) {
	r.session(func(m *fake.Member) { r.read(m, 4, fast) })
	r.idle(210)
	r.session(func(m *fake.Member) { r.read(m, 60, fast) })
}

func holdDistance(r runner) {
	r.session(func(m *fake.Member) { r.read(m, 600, steady) })
	r.resetBehind(r.behind) // undoes any drift
}

func neverCommit(r runner) {
	r.session(func(*fake.Member) { r.idle(forever) })
}

func moveTo(next topic) func(runner) {
	return func(r runner) {
		r.session(func(m *fake.Member) { r.read(m, 5, fast) })
		r.topic = next
		r.resetBehind(0)
		r.session(func(m *fake.Member) { r.read(m, forever, fast) })
	}
}
