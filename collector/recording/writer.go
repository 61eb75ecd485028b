package recording

import "io"

// Writer makes one file of the polls that it is given, as for an export.
type Writer struct {
	out      io.Writer
	packer   packer
	encoders map[string]*encoder // by cluster
}

// NewWriter begins the file.
func NewWriter(out io.Writer) (*Writer, error) {
	_, err := io.WriteString(out, firstLine)
	return &Writer{out: out, packer: newPacker(), encoders: map[string]*encoder{}}, err
}

// Write adds a poll that the judge has not seen.
func (w *Writer) Write(poll *Poll) error {
	isFirst := w.encoders[poll.Cluster] == nil
	if isFirst {
		w.encoders[poll.Cluster] = &encoder{}
	}
	frame := w.encoders[poll.Cluster].appendPoll(nil, poll, isFirst)
	_, err := w.out.Write(w.packer.pack(frame))
	return err
}
