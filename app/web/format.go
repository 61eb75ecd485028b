package web

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/common/model"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

const unknown = "–"

// templateFuncs are the functions that templates call.
func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"name":      nameText,
		"line":      text.Line,
		"label":     label,
		"capital":   text.Capital,
		"cause":     wording.CauseName,
		"quoted":    splitNames,
		"number":    func(n int) string { return text.Count(int64(n)) },
		"plural":    text.Plural[int],
		"event":     wording.Event,
		"member":    view.MemberName,
		"total":     text.Count,
		"count":     orUnknown(text.Count),
		"amount":    orUnknown(func(n int) string { return text.Count(int64(n)) }),
		"span":      orUnknown(text.Span),
		"share":     orUnknown(share),
		"rate":      orUnknown(perSecond),
		"bytes":     orUnknown(func(n int64) string { return humanize.IBytes(uint64(n)) }),
		"since":     func(then, now time.Time) string { return text.Span(max(0, now.Sub(then))) },
		"stamp":     func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"clock":     clock,
		"onTime":    orUnknown(fineShare),
		"fineShare": fineShare,
		"duration":  text.Span,
		"exact":     exactSpan,
		"ids":       ids,

		"withNoCommit": wording.WithNoCommit,
		"lastCommit":   wording.LastCommit,
		"noRanges":     func() string { return wording.NoRanges },
		"nothingOn":    wording.NothingOnTopic,
		"mayBeDeleted": func() string { return wording.TopicMayBeDeleted },

		"statusTerms":  glossaryPart(wording.StatusTerms),
		"figureTerms":  glossaryPart(wording.FigureTerms),
		"historyTerms": glossaryPart(wording.HistoryTerms),

		"eventLabel":    eventLabel,
		"eventSeverity": eventSeverity,

		"progress":    progress,
		"percent":     percent,
		"logBar":      newLogBar,
		"sortHeading": newSortHeading,
		"option":      newOption,
	}
}

func orUnknown[T any](format func(T) string) func(logs.Maybe[T]) string {
	return func(m logs.Maybe[T]) string {
		if !m.Known {
			return unknown
		}
		return format(m.Value)
	}
}

// nameText shows a name from Kafka so that every character can be seen, and
// there is something to click.
func nameText(name string) string {
	if strings.TrimSpace(name) == "" {
		return strconv.Quote(name)
	}
	return text.Line(name)
}

func label(code any) string { return wording.Label(fmt.Sprint(code)) }

// fragment is a run of a sentence: our words, or a name from Kafka.
type fragment struct {
	Text   string
	IsName bool
}

// splitNames takes a sentence in which names stand between backticks.
func splitNames(sentence string) (fragments []fragment) {
	for i, part := range strings.Split(sentence, "`") {
		fragments = append(fragments, fragment{part, i%2 == 1})
	}
	return fragments
}

// clock writes a time in UTC, as messages do, with its date unless that is today.
func clock(t, now time.Time) string {
	if t = t.UTC(); t.Format(time.DateOnly) == now.UTC().Format(time.DateOnly) {
		return t.Format("15:04:05\u00a0UTC")
	}
	return t.Format("Jan\u00a02 15:04:05\u00a0UTC")
}

// exactSpan writes a setting with nothing rounded off: 1d3h46m40s.
func exactSpan(d time.Duration) string {
	if d < day {
		return model.Duration(d).String()
	}
	days := fmt.Sprintf("%dd", d/day)
	if d%day == 0 {
		return days
	}
	return days + model.Duration(d%day).String()
}

func share(ratio float64) string { return fmt.Sprintf("%.0f%%", min(100, 100*ratio)) }

// fineShare has two decimals, and is 100% or 0% only if that is exact.
func fineShare(ratio float64) string {
	if 0 < ratio && ratio < 1 {
		ratio = min(max(ratio, 0.0001), 0.9999)
	}
	return humanize.FtoaWithDigits(math.Round(ratio*10_000)/100, 2) + "%"
}

// progress rounds down, so that 100% is never said of less.
func progress(ratio float64) string { return share(math.Floor(ratio*100+1e-9) / 100) }

func perSecond(rate float64) string { return short(rate) + "/s" }

// short writes a number in three digits at most: 12.5k.
func short(n float64) string {
	if n < 1 {
		return humanize.FtoaWithDigits(n, 2)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 3, 64), 64)
	return strings.ReplaceAll(humanize.SI(rounded, ""), " ", "")
}

// ids lists brokers or partitions, as far as is useful.
func ids(list []int32) string {
	const most = 12
	return text.Few(present(list, func(id int32) string { return strconv.Itoa(int(id)) }), most)
}
