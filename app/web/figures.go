package web

import (
	"time"

	"lagwatch/collector/logs"
	"lagwatch/collector/recent"
	"lagwatch/internal/text"
)

// figure is one line of a chart: how it is named, found and written.
type figure struct {
	name, class string
	isRate      bool
	of          func(recent.Sample) logs.Maybe[float64]
	format      func(float64) string
}

var (
	lagFigure = &figure{
		name: "Lag", class: "lag", format: short,
		of: func(s recent.Sample) logs.Maybe[float64] { return asFloat(s.Lag, 1) },
	}
	ageFigure = &figure{
		name: "Age", class: "age", format: func(seconds float64) string { return text.Span(time.Duration(seconds) * time.Second) },
		of: func(s recent.Sample) logs.Maybe[float64] { return asFloat(s.Age, time.Second) },
	}
	produceFigure = &figure{
		name: "Arriving", class: "arriving", isRate: true, format: perSecond,
		of: func(s recent.Sample) logs.Maybe[float64] { return s.ProduceRate },
	}
	consumeFigure = &figure{
		name: "Consuming", class: "consuming", isRate: true, format: perSecond,
		of: func(s recent.Sample) logs.Maybe[float64] { return s.ConsumeRate },
	}

	figures = []*figure{lagFigure, ageFigure, produceFigure, consumeFigure}
)

// isKeptIn reports whether the sample's source keeps the figure, known or not.
func (f *figure) isKeptIn(s recent.Sample) bool { return !f.isRate || s.HasRates }

func asFloat[T logs.Number](m logs.Maybe[T], unit T) logs.Maybe[float64] {
	return logs.Maybe[float64]{Value: float64(m.Value) / float64(unit), Known: m.Known}
}
