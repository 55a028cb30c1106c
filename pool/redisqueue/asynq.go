package redisqueue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

const (
	taskType = "fanseal:run:1"
	// idlePoll is how often an idle worker asks for a task.
	idlePoll = 20 * time.Millisecond
	// The harness keeps the deadlines, so asynq's is beyond any task's.
	asynqTimeout = 30 * 24 * time.Hour
	// asynqRetries are for the tasks that a killed worker held. Each comes back
	// once, finds its ticket used and is deleted, where it would be archived for months.
	asynqRetries = 3
)

// A message is an asynq task.
type message struct {
	id      string
	payload []byte
}

// enqueue adds asynq's commands for the messages to a pipeline, in order.
func enqueue(ctx context.Context, pipe redis.Pipeliner, room roomKeys, messages []message) error {
	client := asynq.NewClientFromRedisClient(&pipelined{pipe: pipe})
	for _, m := range messages {
		_, err := client.EnqueueContext(ctx, asynq.NewTask(taskType, m.payload),
			asynq.Queue(room.queue()), asynq.TaskID(m.id), asynq.MaxRetry(asynqRetries), asynq.Timeout(asynqTimeout))
		if err != nil {
			return err
		}
	}
	return nil
}

// unqueue adds to a pipeline the deletion of those of the messages that are still pending.
func unqueue(ctx context.Context, pipe redis.Pipeliner, room roomKeys, ids []string) {
	args := []any{room.taskPrefix()}
	for _, id := range ids {
		args = append(args, id)
	}
	unqueueScript.Eval(ctx, pipe, []string{room.pending()}, args...)
}

// pipelined gives asynq a batch enqueue, which it lacks. It has the three
// commands that enqueueing uses, and calls each a success: the real outcome is the pipeline's.
type pipelined struct {
	redis.UniversalClient
	pipe   redis.Pipeliner
	loaded bool
}

func (p *pipelined) SAdd(ctx context.Context, key string, members ...any) *redis.IntCmd {
	return p.pipe.SAdd(ctx, key, members...)
}

// EvalSha refuses until Eval has put the script's text in the pipeline.
func (p *pipelined) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	if !p.loaded {
		return redis.NewCmdResult(nil, redis.ErrNoScript)
	}
	p.pipe.EvalSha(ctx, sha, keys, args...)
	return redis.NewCmdResult(int64(1), nil)
}

func (p *pipelined) Eval(ctx context.Context, script string, keys []string, args ...any) *redis.Cmd {
	p.loaded = true
	p.pipe.Eval(ctx, script, keys, args...)
	return redis.NewCmdResult(int64(1), nil)
}

func newServer(rdb *redis.Client, room roomKeys, slots int, log *slog.Logger) *asynq.Server {
	return asynq.NewServerFromRedisClient(confined{rdb}, asynq.Config{
		Concurrency: slots, Queues: map[string]int{room.queue(): 1}, TaskCheckInterval: idlePoll,
		RetryDelayFunc: func(int, error, *asynq.Task) time.Duration { return 0 },
		Logger:         asynqLog{log}, LogLevel: asynq.WarnLevel,
	})
}

// confined keeps an asynq server to its room's keys, and from spinning while Redis refuses it.
type confined struct{ *redis.Client }

// errUnlisted stops the server from listing itself, with its tasks' payloads, in keys that all rooms share.
var errUnlisted = errors.New("workers stay out of asynq's list of servers")

const serverList = "asynq:servers"

func (c confined) ZAdd(ctx context.Context, key string, members ...redis.Z) *redis.IntCmd {
	if key == serverList {
		return redis.NewIntResult(0, errUnlisted)
	}
	return c.Client.ZAdd(ctx, key, members...)
}

func (c confined) ZRem(ctx context.Context, key string, members ...any) *redis.IntCmd {
	if key == serverList {
		return redis.NewIntResult(0, errUnlisted)
	}
	return c.Client.ZRem(ctx, key, members...)
}

func (c confined) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	result := c.Client.EvalSha(ctx, sha, keys, args...)
	if err := result.Err(); err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "NOSCRIPT") {
		time.Sleep(5 * idlePoll)
	}
	return result
}

// asynqLog demotes all that asynq says: the heartbeat reports an outage, once.
type asynqLog struct{ log *slog.Logger }

func (l asynqLog) Debug(args ...any) { l.log.Debug("asynq", "says", fmt.Sprint(args...)) }
func (l asynqLog) Info(args ...any)  { l.Debug(args...) }
func (l asynqLog) Warn(args ...any)  { l.Debug(args...) }
func (l asynqLog) Error(args ...any) { l.Debug(args...) }
func (l asynqLog) Fatal(args ...any) { l.Debug(args...) }
