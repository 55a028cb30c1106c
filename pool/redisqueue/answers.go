package redisqueue

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

const (
	entriesPerRead = 1024
	// gatherTime lets answers pile up, so that one round trip serves many.
	gatherTime = 10 * time.Millisecond
)

// encode writes JSON without escaping HTML, which would take six bytes for one.
func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// post adds an entry to a stream of answers. The expiry cleans up after a harness that has gone.
func post(ctx context.Context, pipe redis.Pipeliner, stream string, fields ...any) {
	pipe.XAdd(ctx, &redis.XAddArgs{Stream: stream, Values: fields})
	pipe.PExpire(ctx, stream, roomKeyTTL)
}

// read hands a room's reports to Receive until the queue's life ends. Each room
// has its own reader, so that none can hold up another.
//
// It deletes what it has read and always reads from the start. So the stream
// stays short, and there is no position to lose when Redis is replaced.
func (q *Queue) read(sent *sentTasks) error {
	var entryIDs, finished []string
	for {
		entries, err := q.nextEntries(sent, entryIDs, finished)
		if err != nil {
			return fmt.Errorf("reading the answers of the room %s: %w", sent.keys, err)
		}
		entryIDs, finished = entryIDs[:0], finished[:0]
		var reports []*pool.Report
		limit := int(sent.reportBytes.Load())
		for _, entry := range entries {
			entryIDs = append(entryIDs, entry.ID)
			if err := q.sendSource(sent, entry); err != nil {
				return err
			}
			report := readReport(entry, limit)
			if report == nil {
				continue
			}
			report.Room, reports = string(sent.keys), append(reports, report)
			sent.forget(report.Task)
			if report.Done {
				finished = append(finished, string(report.Task))
			}
		}
		if len(reports) > 0 {
			select {
			case q.reports <- reports:
			case <-q.life.Done():
			}
		}
		if len(entries) < entriesPerRead {
			retry.Sleep(q.life, gatherTime)
		}
		if err := q.life.Err(); err != nil {
			return err
		}
	}
}

// nextEntries deletes the entries that were read and the tickets of finished tasks, and waits briefly for more.
func (q *Queue) nextEntries(sent *sentTasks, entryIDs, finished []string) ([]redis.XMessage, error) {
	ctx, stream := q.life, sent.keys.answers(q.id)
	var read *redis.XStreamSliceCmd
	err := q.pipeline(ctx, func(pipe redis.Pipeliner) {
		if len(entryIDs) > 0 {
			pipe.XDel(ctx, stream, entryIDs...)
		}
		if len(finished) > 0 {
			pipe.HDel(ctx, sent.keys.tickets(q.id), finished...)
		}
		count := int64(entriesPerRead)
		if read != nil {
			// This is a retry, and the last reply may have been too large to arrive in time.
			count = 1
		}
		read = pipe.XRead(ctx, &redis.XReadArgs{Streams: []string{stream, "0"}, Count: count, Block: redisconn.BlockTimeout})
	})
	switch {
	case err != nil:
		return nil, err
	case isWrongType(read.Err()):
		return nil, redisconn.Retry(ctx, func() error { return q.client.rdb.Del(ctx, stream).Err() })
	case len(read.Val()) == 0:
		return nil, nil
	}
	return read.Val()[0].Messages, nil
}

func field(entry redis.XMessage, name string) string {
	text, _ := entry.Values[name].(string)
	return text
}

// readReport returns nil for an entry that names no task. One that does, and
// cannot be read, becomes a failure, so that the task moves on at once.
func readReport(entry redis.XMessage, limit int) *pool.Report {
	task := pool.TaskID(field(entry, fieldTask))
	if !isID(string(task)) {
		return nil
	}
	if worker := field(entry, fieldClaimed); isID(worker) {
		return &pool.Report{Task: task, Claimed: pool.WorkerID(worker)}
	}
	text, report := field(entry, fieldReport), new(pool.Report)
	var problem string
	switch {
	case len(text) > limit:
		problem = fmt.Sprintf("its report has %d bytes, and the task's limits allow %d", len(text), limit)
	case json.Unmarshal([]byte(text), report) != nil || report.Task != task || report.Claimed != "":
		problem = "its report cannot be read"
	default:
		return report
	}
	return &pool.Report{Task: task, Done: true, Failure: &pool.Failure{Kind: providers.Broken, Ran: true, Message: problem}}
}

// sendSource answers an entry that asks for a source. If none of the room's tasks names that source, it sends an empty text.
func (q *Queue) sendSource(sent *sentTasks, entry redis.XMessage) error {
	var digest record.Digest
	request := field(entry, fieldRequest)
	if isID(request) && digest.UnmarshalText([]byte(field(entry, fieldWant))) == nil {
		return q.pipeline(q.life, func(pipe redis.Pipeliner) {
			key := sent.keys.source(request)
			pipe.Del(q.life, key)
			pipe.RPush(q.life, key, string(sent.source(digest)))
			pipe.PExpire(q.life, key, sourceTTL)
		})
	}
	return nil
}
