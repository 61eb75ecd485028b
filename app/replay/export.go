package replay

import (
	"bufio"
	"io"
	"iter"
	"time"

	"lagwatch/collector/logs"
	"lagwatch/collector/recording"
)

// Part says what an export holds.
type Part struct {
	From, To       time.Time
	Polls          int
	Groups, Topics map[string]bool
}

// Export writes the polls from a time on as one file. Each cluster's first poll gets what the polls before it were told of old records.
func Export(polls iter.Seq2[*recording.Poll, error], since time.Time, to io.Writer) (Part, error) {
	part, buffered := Part{Groups: map[string]bool{}, Topics: map[string]bool{}}, bufio.NewWriter(to)
	writer, err := recording.NewWriter(buffered)
	if err != nil {
		return part, err
	}
	earlier, hasBegun := map[string][]logs.ProbeAnswer{}, map[string]bool{}
	for poll, err := range polls {
		if err != nil {
			return part, err
		}
		if len(poll.Dates) > 0 {
			earlier[poll.Cluster] = poll.Dates
		}
		if poll.Sample.Time.Before(since) {
			earlier[poll.Cluster] = append(earlier[poll.Cluster], poll.Answers...)
			continue
		}
		poll.Dates = nil
		if !hasBegun[poll.Cluster] && poll.Sample.Err == nil {
			poll.Dates, hasBegun[poll.Cluster] = earlier[poll.Cluster], true
		}
		if err := writer.Write(poll); err != nil {
			return part, err
		}
		part.add(poll)
	}
	return part, buffered.Flush()
}

func (p *Part) add(poll *recording.Poll) {
	sample := poll.Sample
	if p.Polls == 0 {
		p.From = sample.Time
	}
	p.To, p.Polls = sample.Time, p.Polls+1
	for i := range sample.Groups {
		p.Groups[sample.Groups[i].Name] = true
	}
	for i := range sample.Topics {
		p.Topics[sample.Topics[i].Name] = true
	}
}
