package cli

import (
	"encoding/json"
	"strconv"
	"time"

	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// writeJSON writes one array with an object on each line, so that grep works too.
func writeJSON(p printer, listings []*consumption) error {
	p.put("[")
	separator := "\n"
	for _, l := range listings {
		for row := range l.partitions {
			encoded, err := json.Marshal(&row.Partition)
			if err != nil {
				return err
			}
			p.put(separator)
			p.put(text.JSON(string(encoded)))
			separator = ",\n"
		}
	}
	p.put("\n]\n")
	return nil
}

// The columns are the fields of the JSON.
const csvHeader = "cluster,group,topic,partition,committed_offset,log_start_offset,log_end_offset," +
	"lag,lost,backlog,lag_seconds,retention_headroom_seconds,status,consumer_id,host,client_id,instance_id\n"

// writeCSV leaves a field empty where JSON has null.
func writeCSV(p printer, listings []*consumption) {
	var line []byte
	for _, l := range listings {
		for row := range l.partitions {
			line = text.AppendCells(line[:0], row.Cluster, row.Group, row.Topic)
			line = appendNumbers(line, logs.Some(int64(row.Partition.Partition)), row.Committed, row.Start, row.End, row.Lag, row.Lost, row.Backlog)
			line = appendSeconds(line, row.Age, row.Headroom)
			line = text.AppendCells(line, row.Status.String(), row.ConsumerID.Value, row.Host.Value, row.ClientID.Value, row.InstanceID.Value)
			line[len(line)-1] = '\n'
			_, _ = p.Write(line)
		}
	}
}

func appendNumbers(line []byte, numbers ...logs.Maybe[int64]) []byte {
	for _, n := range numbers {
		if n.Known {
			line = strconv.AppendInt(line, n.Value, 10)
		}
		line = append(line, ',')
	}
	return line
}

func appendSeconds(line []byte, durations ...logs.Maybe[time.Duration]) []byte {
	for _, d := range durations {
		if d.Known {
			line = strconv.AppendFloat(line, float64(d.Value.Round(time.Millisecond).Milliseconds())/1000, 'f', -1, 64)
		}
		line = append(line, ',')
	}
	return line
}
