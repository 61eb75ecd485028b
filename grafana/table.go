package main

import (
	"cmp"

	"lagwatch/collector/health"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

// column shows a label if it names one, and otherwise the value of its query.
type column struct {
	title, label string
	unit, expr   string
}

type properties = []dashboard.DynamicConfigValue

// grid is a table that joins its columns' queries on their labels.
func grid(title, description, sortBy string, columns ...column) *table.PanelBuilder {
	builder := table.NewPanelBuilder()
	var queries []*prometheus.DataqueryBuilder
	order, names, hidden := map[string]int{}, map[string]string{}, map[string]bool{"Time": true}
	for i, c := range columns {
		value := "Value #" + refID(len(queries))
		if c.expr != "" {
			queries = append(queries, instant(c.expr).Format(prometheus.PromQueryFormatTable))
		}
		if c.label == "" {
			builder.OverrideByName(c.title, properties{{Id: "unit", Value: c.unit}})
		} else if c.expr != "" {
			hidden[value] = true
		}
		field := cmp.Or(c.label, value)
		order[field], names[field] = i, c.title
	}
	return panel(builder, title, description, queries...).Span(24).Height(11).NoValue("–").Filterable(true).
		WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: struct{}{}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{
			"indexByName": order, "renameByName": names, "excludeByName": hidden,
		}}).
		SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(sortBy).Desc(true)})
}

func statusColor(status health.Status) string {
	switch status {
	case health.LosingData:
		return "red"
	case health.OutOfRange, health.AtRisk:
		return "orange"
	case health.Stopped, health.Stalled, health.Blocked, health.FallingBehind, health.Lagging:
		return "yellow"
	case health.CatchingUp, health.Recovering:
		return "blue"
	case health.OK:
		return "green"
	}
	return "#8b94a6"
}

func statusCell() properties {
	colors := map[string]dashboard.ValueMappingResult{}
	for _, status := range health.Statuses() {
		colors[status.String()] = dashboard.ValueMappingResult{Color: new(statusColor(status))}
	}
	return properties{
		{Id: "mappings", Value: []dashboard.ValueMap{{Type: dashboard.MappingTypeValueToText, Options: colors}}},
		{Id: "custom.cellOptions", Value: map[string]string{"type": "color-text"}},
	}
}

func retentionCell() properties {
	steps, _ := retentionThresholds().Build() // constant, and checked where a chart uses it
	return properties{
		{Id: "min", Value: 0}, {Id: "max", Value: 1}, {Id: "decimals", Value: 0}, {Id: "thresholds", Value: steps},
		{Id: "custom.cellOptions", Value: map[string]string{"type": "gauge", "mode": "basic"}},
	}
}
