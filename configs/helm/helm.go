// Package helm keeps the chart's rules equal to those in configs/prometheus.
//
// A chart can read only its own files. Symbolic links would draw a warning from every helm
// command, and would break when the chart's folder is copied, so the chart has generated copies.
package helm

//go:generate go test -run TestTheChartsRulesAreCurrent -update
