package logs

// Doubt ignores offsets that went back until three polls confirm them. A broker that
// is back from a crash, or cut off from the controller, answers with old state and
// no error. That would look like a rewind, a loss, a truncation or a commit out of range.
type Doubt uint8

// After takes in whether this poll's reading is suspect.
func (d Doubt) After(suspect bool) Doubt {
	if !suspect || d+1 >= GoneAfter {
		return 0
	}
	return d + 1
}

// Rejects reports whether this poll's reading should count as unread.
func (d Doubt) Rejects() bool { return d > 0 }
