package logs

import (
	"encoding/hex"
	"fmt"
)

// TopicID tells a topic from an earlier one of the same name.
type TopicID [16]byte

// MarshalText writes the id in hexadecimal.
func (id TopicID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *TopicID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("%q is not a topic id", text)
	}
	_, err := hex.Decode(id[:], text)
	return err
}
