package redisqueue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/sweep/plan"
)

// strandedAfter is how long after it was queued a task is checked for being stranded.
const strandedAfter = 2 * time.Second

// An envelope is the payload of an asynq task.
type envelope struct {
	Harness harnessID  `json:"handle"`
	Task    *pool.Task `json:"task"`
}

// Send implements [pool.Queue].
func (q *Queue) Send(ctx context.Context, room string, tasks []*pool.Task, sources plan.Sources) error {
	sent, err := q.sentTo(room)
	if err != nil {
		return err
	}
	messages := make([]message, len(tasks))
	for i, task := range tasks {
		messages[i].id = string(task.ID)
		if messages[i].payload, err = encode(envelope{Harness: q.id, Task: task}); err != nil {
			return err
		}
	}
	args := []any{*q.epoch.Load(), sent.add(tasks, messages, sources), roomKeyTTL.Milliseconds()}
	for _, task := range tasks {
		args = append(args, string(task.ID))
	}
	var errEnqueue error
	err = q.pipeline(ctx, func(pipe redis.Pipeliner) {
		issueScript.Eval(ctx, pipe, []string{batchKey(q.batch), sent.keys.tickets(q.id)}, args...)
		if errEnqueue = enqueue(ctx, pipe, sent.keys, messages); errEnqueue != nil {
			pipe.Discard()
		}
	})
	return errors.Join(errEnqueue, err)
}

// sentTo returns the tasks sent to a room. On first use it starts reading the room's answers.
func (q *Queue) sentTo(room string) (*sentTasks, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	keys := roomKeys(room)
	if err := context.Cause(q.life); err != nil {
		return nil, err
	}
	if q.sent[keys] == nil {
		if !roomForm.MatchString(room) {
			return nil, fmt.Errorf("%.80q cannot be the name of a room", room)
		}
		sent := &sentTasks{keys: keys, unclaimed: map[pool.TaskID]queued{}, sources: plan.Sources{}}
		q.sent[keys] = sent
		q.running.Go(func() { q.end(q.read(sent)) })
	}
	return q.sent[keys], nil
}

// Withdraw implements [pool.Queue].
func (q *Queue) Withdraw(ctx context.Context, room string, tasks []pool.TaskID) ([]pool.TaskID, error) {
	sent, err := q.sentTo(room)
	if err != nil {
		return nil, err
	}
	args := make([]any, len(tasks))
	for i, id := range tasks {
		args[i] = string(id)
	}
	var ids []string
	err = redisconn.Retry(ctx, func() (err error) {
		ids, err = withdrawScript.Run(ctx, q.client.rdb, []string{sent.keys.tickets(q.id)}, args...).StringSlice()
		return err
	})
	if err != nil && !isWrongType(err) {
		return nil, err
	}
	// Whatever became of them, none of these will be claimed from now on.
	queued := sent.forget(tasks...)
	if len(ids) == 0 {
		return nil, nil
	}
	withdrawn := make([]pool.TaskID, len(ids))
	for i, id := range ids {
		withdrawn[i] = pool.TaskID(id)
	}
	return withdrawn, q.pipeline(ctx, func(pipe redis.Pipeliner) {
		pipe.HDel(ctx, sent.keys.tickets(q.id), ids...)
		unqueue(ctx, pipe, sent.keys, queued)
	})
}

// watchStranded queues again the tasks that are stranded: out of their queue but not
// claimed, as when the reply to a worker's dequeue is lost. asynq would take
// over a minute to notice, and a second delivery is harmless.
func (q *Queue) watchStranded() {
	for retry.Sleep(q.life, strandedAfter) {
		for _, sent := range q.usedRooms() {
			if q.requeueStranded(sent) != nil {
				// Poll reports the outage.
				break
			}
		}
	}
}

func (q *Queue) requeueStranded(sent *sentTasks) error {
	ctx, cancel := context.WithTimeout(q.life, shortTimeout)
	defer cancel()
	pipe := q.client.rdb.Pipeline()
	waiting := sent.waitingSince(time.Now().Add(-strandedAfter))
	pending, tickets := map[pool.TaskID]func() bool{}, map[pool.TaskID]*redis.StringCmd{}
	for task, m := range waiting {
		pending[task] = askPending(ctx, pipe, sent.keys, m.id)
		tickets[task] = pipe.HGet(ctx, sent.keys.tickets(q.id), string(task))
	}
	if err := firstError(pipe.Exec(ctx)); err != nil {
		return err
	}
	var again []message
	for task, m := range waiting {
		if ticket, err := tickets[task].Result(); err == nil && ticket == "" && !pending[task]() {
			m.id = rand.Text()
			again = append(again, m)
			sent.requeued(task, m)
		}
	}
	return errors.Join(enqueue(ctx, pipe, sent.keys, again), firstError(pipe.Exec(ctx)))
}
