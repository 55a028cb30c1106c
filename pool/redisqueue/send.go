package redisqueue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/sweep/plan"
)

// strandedTime is how long a task may be out of its queue and yet unclaimed.
const strandedTime = 2 * time.Second

// An envelope is the payload of an asynq task.
type envelope struct {
	Handle handle     `json:"handle"`
	Task   *pool.Task `json:"task"`
}

// Send implements [pool.Queue].
func (q *Queue) Send(ctx context.Context, room string, tasks []*pool.Task, sources plan.Sources) error {
	l, err := q.lane(room)
	if err != nil {
		return err
	}
	messages := make([]message, len(tasks))
	for i, task := range tasks {
		messages[i].id = string(task.ID)
		if messages[i].payload, err = encode(envelope{Handle: q.handle, Task: task}); err != nil {
			return err
		}
	}
	args := []any{q.currentEpoch(), l.add(tasks, messages, sources), roomKeyLife.Milliseconds()}
	for _, task := range tasks {
		args = append(args, string(task.ID))
	}
	return q.pipeline(ctx, func(pipe redis.Pipeliner) error {
		issueScript.Eval(ctx, pipe, []string{batchKey(q.batch), l.keys.tickets(q.handle)}, args...)
		return enqueue(ctx, pipe, l.keys, messages)
	})
}

// lane returns the room's lane, and starts reading its answers on first use.
func (q *Queue) lane(room string) (*lane, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	keys := roomKeys(room)
	if err := context.Cause(q.life); err != nil {
		return nil, err
	}
	if q.lanes[keys] == nil {
		if !roomForm.MatchString(room) {
			return nil, fmt.Errorf("%.80q cannot be the name of a room", room)
		}
		l := newLane(keys)
		q.lanes[keys] = l
		q.running.Go(func() { q.end(q.read(l)) })
	}
	return q.lanes[keys], nil
}

// Withdraw implements [pool.Queue].
func (q *Queue) Withdraw(ctx context.Context, room string, tasks []pool.TaskID) ([]pool.TaskID, error) {
	l, err := q.lane(room)
	if err != nil {
		return nil, err
	}
	args := make([]any, len(tasks))
	for i, id := range tasks {
		args[i] = string(id)
	}
	var voided []string
	err = redisconn.Retry(ctx, func() (err error) {
		voided, err = withdrawScript.Run(ctx, q.client.rdb, []string{l.keys.tickets(q.handle)}, args...).StringSlice()
		return err
	})
	if err != nil && !spoilt(err) {
		return nil, err
	}
	// Whatever became of them, none of these will be claimed from now on.
	queued := l.forget(tasks...)
	if len(voided) == 0 {
		return nil, nil
	}
	withdrawn := make([]pool.TaskID, len(voided))
	for i, id := range voided {
		withdrawn[i] = pool.TaskID(id)
	}
	return withdrawn, q.pipeline(ctx, func(pipe redis.Pipeliner) error {
		pipe.HDel(ctx, l.keys.tickets(q.handle), voided...)
		unqueue(ctx, pipe, l.keys, queued)
		return nil
	})
}

// watchStranded queues again the tasks that have left their queue and not been
// claimed, as when the reply to a worker's dequeue is lost. asynq would take
// over a minute to notice, and a second copy is harmless.
func (q *Queue) watchStranded() {
	for redisconn.Sleep(q.life, strandedTime) {
		for _, l := range q.allLanes() {
			if q.requeueStranded(l) != nil {
				// Poll reports the outage.
				break
			}
		}
	}
}

func (q *Queue) requeueStranded(l *lane) error {
	ctx, cancel := context.WithTimeout(q.life, briefTime)
	defer cancel()
	pipe := q.client.rdb.Pipeline()
	waiting := l.waitingSince(time.Now().Add(-strandedTime))
	states, tickets := map[pool.TaskID]*redis.StringCmd{}, map[pool.TaskID]*redis.StringCmd{}
	for task, m := range waiting {
		states[task] = pipe.HGet(ctx, l.keys.taskPrefix()+m.id, "state")
		tickets[task] = pipe.HGet(ctx, l.keys.tickets(q.handle), string(task))
	}
	if err := settle(pipe.Exec(ctx)); err != nil {
		return err
	}
	var again []message
	for task, m := range waiting {
		if ticket, err := tickets[task].Result(); err == nil && ticket == "" && states[task].Val() != "pending" {
			m.id = rand.Text()
			again = append(again, m)
			l.requeued(task, m)
		}
	}
	return errors.Join(enqueue(ctx, pipe, l.keys, again), settle(pipe.Exec(ctx)))
}
