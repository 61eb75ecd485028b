package recent

import (
	"math"

	"lagwatch/collector/logs"
)

// level is a figure in 16 bits: the exponent and first eight binary digits of the
// float32 figure+1, which is right to within a pixel. It is part of the state file's format.
type level uint16

const (
	unknown level = 0

	// droppedBits is how many of a float32's last bits a level leaves out. It has no sign bit either.
	droppedBits = 15
	// halfLevel is added so that dropping them rounds to the nearest level.
	halfLevel = 1 << (droppedBits - 1)
)

func levelOf(figure float64, known bool) level {
	if !known {
		return unknown
	}
	bits := math.Float32bits(float32(max(0, figure)) + 1)
	return level((bits + halfLevel) >> droppedBits)
}

func (l level) figure() logs.Maybe[float64] {
	if l == unknown {
		return logs.Maybe[float64]{}
	}
	return logs.Some(float64(math.Float32frombits(uint32(l)<<droppedBits)) - 1)
}
