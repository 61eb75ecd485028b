package logs

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// Shard is one daemon's share of the groups and topics. The zero value has all.
type Shard struct {
	Index, Count int
}

// UnmarshalText reads "index/count".
func (s *Shard) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(first))
	count, countErr := strconv.Atoi(strings.TrimSpace(second))
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return fmt.Errorf("%q is not a shard; write 0/3, 1/3 or 2/3 for one of three", text)
	}
	*s = Shard{index, count}
	return nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, max(1, s.Count)) }

// Owns reports whether the named group or topic is in this share. Shards of
// different releases must agree, so the hash can never change.
func (s Shard) Owns(name string) bool {
	return s.Count <= 1 || int(crc32.ChecksumIEEE([]byte(name))%uint32(s.Count)) == s.Index
}
