package text

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Count writes a number for people, with every digit: 13,853,346.
func Count(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Plural writes "1 member" or "1,200 members".
func Plural[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(int64(n)) + " " + noun + "s"
}

// Records counts records.
func Records(n int64) string { return Plural(n, "record") }

// Partitions counts partitions.
func Partitions(n int) string { return Plural(n, "partition") }

// Rate writes a speed to two digits, or as a whole number.
func Rate(perSecond float64) string {
	if perSecond < 10 {
		return strconv.FormatFloat(perSecond, 'g', 2, 64)
	}
	return Count(int64(math.Round(perSecond)))
}

// Span writes a duration for people, in at most two units: 45s, 12m30s, 2d4h.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Round(time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return twoUnits(d/time.Minute, "m", d%time.Minute/time.Second, "s")
	case d < day:
		return twoUnits(d/time.Hour, "h", d%time.Hour/time.Minute, "m")
	}
	return twoUnits(d/day, "d", d%day/time.Hour, "h")
}

func twoUnits(large time.Duration, largeUnit string, small time.Duration, smallUnit string) string {
	if small == 0 {
		return fmt.Sprintf("%d%s", large, largeUnit)
	}
	return fmt.Sprintf("%d%s%d%s", large, largeUnit, small, smallUnit)
}

// Ordinal writes "second", "third" and so on, and from there "11th" or "22nd".
func Ordinal(n int) string {
	words := []string{"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"}
	if 1 <= n && n <= len(words) {
		return words[n-1]
	}
	suffix, isIrregular := map[int]string{1: "st", 2: "nd", 3: "rd"}[n%10]
	if isTeen := n%100/10 == 1; isTeen || !isIrregular {
		suffix = "th"
	}
	return Count(int64(n)) + suffix
}
