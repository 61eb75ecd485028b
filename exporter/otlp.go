package exporter

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"
)

// batchBytes is about the size of a request before compression, and of some 8,000 series.
// It is well within what collectors and vendors take.
const batchBytes = 1 << 20

// Field numbers of opentelemetry-proto, named by message and field. Its
// generated types would cost several allocations for each label.
const (
	requestResourceMetrics                                  = 1
	resourceMetricsResource, resourceMetricsScopeMetrics    = 1, 2
	resourceAttributes                                      = 1
	scopeMetricsScope, scopeMetricsMetrics                  = 1, 2
	scopeName                                               = 1
	metricName, metricDescription, metricGauge, metricSum   = 1, 2, 5, 7
	dataPoints, sumTemporality, sumIsMonotonic              = 1, 2, 3 // the first is a gauge's too
	pointStart, pointTime, pointDouble, pointAttributes     = 2, 3, 4, 7
	pointFlags                                              = 8
	attributeKey, attributeValue, valueString               = 1, 2, 1
	responsePartialSuccess, partialRejected, partialMessage = 1, 1, 2
	statusMessage                                           = 2

	cumulative      = 2 // a temporality
	noRecordedValue = 1 // a flag of a point
)

// batch is a gzipped ExportMetricsServiceRequest.
type batch struct {
	body   []byte
	series int
}

// otlpWriter writes series as batches. Its labels are the attributes of a data point.
type otlpWriter struct {
	resource   []byte // a Resource
	start, now time.Time

	name, help string // of the family
	times      []byte // the fields that all its points share
	empty      labels
	points     []byte // of the family, not yet in metrics
	metrics    []byte // not yet in a batch

	valued seriesSet   // the series that were given a value
	list   *seriesList // the family's part of them

	series, batched int
	compressor      *gzip.Writer
	compressed      bytes.Buffer
	batches         []batch
}

// newOTLPWriter returns a writer of values taken now, whose counters began at start.
func newOTLPWriter(resource []byte, start, now time.Time) *otlpWriter {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // only an unknown level is an error
	const room = batchBytes + 2*labelsBytes                   // growing to it would allocate five times as much
	return &otlpWriter{
		resource: resource, start: start, now: now, compressor: compressor, valued: seriesSet{},
		empty: make(labels, 0, labelsBytes), points: make([]byte, 0, room), metrics: make([]byte, 0, room),
	}
}

func (w *otlpWriter) beginFamily(name, help string) labels {
	w.name, w.help = name, help
	w.list = w.valued.family(name, help)
	w.times = appendFixed(w.times[:0], pointTime, uint64(w.now.UnixNano()))
	if isCounter(name) {
		w.times = appendFixed(w.times, pointStart, uint64(w.start.UnixNano()))
	}
	return w.empty
}

func (w *otlpWriter) endFamily() {
	if len(w.points) == 0 {
		return
	}
	kind := protowire.Number(metricGauge)
	if isCounter(w.name) {
		kind, w.points = metricSum, appendVarint(appendVarint(w.points, sumTemporality, cumulative), sumIsMonotonic, 1)
	}
	head := appendString(appendString(nil, metricName, w.name), metricDescription, w.help)
	w.metrics = appendMessage(w.metrics, scopeMetricsMetrics, appendLength(head, kind, len(w.points)), w.points)
	w.points = w.points[:0]
}

func (*otlpWriter) label(parent labels, name, value string) labels {
	return appendAttribute(parent, pointAttributes, name, value)
}

// integer writes a double, as Prometheus reads it, so that a family never has points of two types.
func (w *otlpWriter) integer(of labels, value int64) { w.decimal(of, float64(value)) }

func (w *otlpWriter) decimal(of labels, value float64) {
	w.list.add(of)
	w.point(appendFixed(of, pointDouble, math.Float64bits(value)))
}

// endMarker writes no value, so that a backend that ignores the flag is not sent a false 0.
func (w *otlpWriter) endMarker(of labels) { w.point(appendVarint(of, pointFlags, noRecordedValue)) }

// point writes a data point, given its fields but for the times.
func (w *otlpWriter) point(fields []byte) {
	w.points = appendMessage(w.points, dataPoints, w.times, fields)
	w.series++
	if len(w.metrics)+len(w.points) >= batchBytes {
		w.endBatch()
	}
}

func (w *otlpWriter) written() int { return w.series }

// endBatch makes a batch of the series since the last, if there are any. A family may go on in the next.
func (w *otlpWriter) endBatch() {
	if w.endFamily(); len(w.metrics) == 0 {
		return
	}
	// The metrics are the last part of each message around them, so they need not be copied.
	scope := appendMessage(nil, scopeMetricsScope, appendString(nil, scopeName, "lagwatch"))
	head := appendMessage(nil, resourceMetricsResource, w.resource)
	head = append(appendLength(head, resourceMetricsScopeMetrics, len(scope)+len(w.metrics)), scope...)
	head = append(appendLength(nil, requestResourceMetrics, len(head)+len(w.metrics)), head...)

	w.compressed.Reset()
	w.compressor.Reset(&w.compressed)
	_, _ = w.compressor.Write(head) // writing to memory cannot fail
	_, _ = w.compressor.Write(w.metrics)
	_ = w.compressor.Close()
	w.batches = append(w.batches, batch{bytes.Clone(w.compressed.Bytes()), w.series - w.batched})
	w.metrics, w.batched = w.metrics[:0], w.series
}

// appendAttribute appends a KeyValue that holds a string.
func appendAttribute(to []byte, field protowire.Number, key, value string) []byte {
	size := func(content int) int { return 1 + protowire.SizeBytes(content) } // with a tag of one byte
	to = appendString(appendLength(to, field, size(len(key))+size(size(len(value)))), attributeKey, key)
	return appendString(appendLength(to, attributeValue, size(len(value))), valueString, value)
}

// appendLength begins a field whose content the caller appends.
func appendLength(to []byte, field protowire.Number, length int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(to, protowire.EncodeTag(field, protowire.BytesType)), uint64(length))
}

func appendString(to []byte, field protowire.Number, value string) []byte {
	return append(appendLength(to, field, len(value)), value...)
}

func appendMessage(to []byte, field protowire.Number, parts ...[]byte) []byte {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	to = appendLength(to, field, length)
	for _, part := range parts {
		to = append(to, part...)
	}
	return to
}

func appendFixed(to []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(to, field, protowire.Fixed64Type), value)
}

func appendVarint(to []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(to, field, protowire.VarintType), value)
}

// findField returns a field of a message: the content of a string or a message, or the encoding of a number.
func findField(message []byte, wanted protowire.Number) []byte {
	for {
		field, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if field == wanted {
			content := message[protowire.SizeTag(field):size]
			if kind == protowire.BytesType {
				content, _ = protowire.ConsumeBytes(content)
			}
			return content
		}
		message = message[size:]
	}
}
