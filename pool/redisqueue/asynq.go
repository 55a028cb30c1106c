package redisqueue

// Only this file uses asynq. It relies on some things that asynq does not
// promise, each marked "Assumes". TestAsynqAssumptions checks every one.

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
	// idlePoll is how often an idle worker asks for a task, and errorPause how long it waits after an error.
	idlePoll   = 20 * time.Millisecond
	errorPause = 100 * time.Millisecond
	// The harness keeps the deadlines, so asynq's is beyond any task's.
	asynqTimeout = 30 * 24 * time.Hour
	// Assumes that a killed worker's task is delivered again if it has retries left. It then
	// finds its ticket used and is deleted. With none left it would be archived for months.
	asynqRetries = 3
)

// Assumes that a server needs only these commands, this channel and the keys under
// queuePrefix, and a client only keys that start with "asynq:". The rules of [ACL]
// and of the harness in deploy/make-secrets.sh allow no more.
const (
	asynqCommands = "del eval evalsha exists expireat get hdel hget hset incr lpush lrem ping rpoplpush rpush set " +
		"subscribe zadd zrange zrangebyscore zrem zremrangebyrank zremrangebyscore"
	asynqChannel = "asynq:cancel"
)

func (r roomKeys) queue() string       { return "fanseal:" + string(r) }
func (r roomKeys) queuePrefix() string { return "asynq:{" + r.queue() + "}:" }

// Assumes that a pending task is stored as its ID in one list, and a hash that holds its state.
func (r roomKeys) pendingList() string       { return r.queuePrefix() + "pending" }
func (r roomKeys) taskHash(id string) string { return r.queuePrefix() + "t:" + id }

const stateField, statePending = "state", "pending"

// askPending adds a question to a pipeline: is the task still waiting for a worker? Its result reads the reply.
func askPending(ctx context.Context, pipe redis.Pipeliner, room roomKeys, id string) func() bool {
	state := pipe.HGet(ctx, room.taskHash(id), stateField)
	return func() bool { return state.Val() == statePending }
}

// unqueue adds to a pipeline the deletion of the tasks that are still pending. Workers drop the rest.
func unqueue(ctx context.Context, pipe redis.Pipeliner, room roomKeys, ids []string) {
	keys, args := []string{room.pendingList()}, []any{stateField, statePending}
	for _, id := range ids {
		keys, args = append(keys, room.taskHash(id)), append(args, id)
	}
	pipe.Eval(ctx, `
		local list, field, pending = KEYS[1], ARGV[1], ARGV[2]
		for i = 2, #KEYS do
		  if redis.call('HGET', KEYS[i], field) == pending then
		    redis.call('LREM', list, -1, ARGV[i + 1])
		    redis.call('DEL', KEYS[i])
		  end
		end
		return 0`, keys, args...)
}

// A message is an asynq task.
type message struct {
	id      string
	payload []byte
}

// enqueue adds asynq's commands for the messages to a pipeline, in order.
// Assumes that their encoding stays the same, since a fleet may mix versions of fanseal.
func enqueue(ctx context.Context, pipe redis.Pipeliner, room roomKeys, messages []message) error {
	client := asynq.NewClientFromRedisClient(&pipelinedClient{pipe: pipe})
	for _, m := range messages {
		_, err := client.EnqueueContext(ctx, asynq.NewTask(taskType, m.payload),
			asynq.Queue(room.queue()), asynq.TaskID(m.id), asynq.MaxRetry(asynqRetries), asynq.Timeout(asynqTimeout))
		if err != nil {
			return err
		}
	}
	return nil
}

// A pipelinedClient lets asynq enqueue many tasks in one round trip. It tells asynq
// that each command has succeeded, and the pipeline later gives the real outcome.
// Assumes that enqueueing uses only SADD and one script, which returns 1 on success.
type pipelinedClient struct {
	redis.UniversalClient
	pipe       redis.Pipeliner
	scriptSent bool
}

func (p *pipelinedClient) SAdd(ctx context.Context, key string, members ...any) *redis.IntCmd {
	return p.pipe.SAdd(ctx, key, members...)
}

// EvalSha fails until Eval has put the script's text in the pipeline, since Redis may not have it.
func (p *pipelinedClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	if !p.scriptSent {
		return redis.NewCmdResult(nil, redis.ErrNoScript)
	}
	p.pipe.EvalSha(ctx, sha, keys, args...)
	return redis.NewCmdResult(int64(1), nil)
}

func (p *pipelinedClient) Eval(ctx context.Context, script string, keys []string, args ...any) *redis.Cmd {
	p.scriptSent = true
	p.pipe.Eval(ctx, script, keys, args...)
	return redis.NewCmdResult(int64(1), nil)
}

// consume starts calling process with the room's tasks. No task fails, since retrying is the harness's job.
// process is not given asynq's context, which ends in any outage of half a minute.
func consume(rdb *redis.Client, room roomKeys, slots int, log *slog.Logger, process func(kind string, payload []byte)) (*asynq.Server, error) {
	consumer := asynq.NewServerFromRedisClient(confinedClient{rdb}, asynq.Config{
		Concurrency: slots, Queues: map[string]int{room.queue(): 1}, TaskCheckInterval: idlePoll,
		RetryDelayFunc: func(int, error, *asynq.Task) time.Duration { return 0 },
		Logger:         asynqLog{log}, LogLevel: asynq.WarnLevel,
	})
	return consumer, consumer.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		process(task.Type(), task.Payload())
		return nil
	}))
}

// A confinedClient stops an asynq server from listing itself, with its tasks' payloads,
// in keys that all rooms share. Assumes that the server gives that up when its first
// write, to serverList, fails, and that it still renews the leases on its tasks.
type confinedClient struct{ *redis.Client }

const serverList = "asynq:servers"

var errUnlisted = errors.New("workers stay out of asynq's list of servers")

func (c confinedClient) ZAdd(ctx context.Context, key string, members ...redis.Z) *redis.IntCmd {
	if key == serverList {
		return redis.NewIntResult(0, errUnlisted)
	}
	return c.Client.ZAdd(ctx, key, members...)
}

func (c confinedClient) ZRem(ctx context.Context, key string, members ...any) *redis.IntCmd {
	if key == serverList {
		return redis.NewIntResult(0, errUnlisted)
	}
	return c.Client.ZRem(ctx, key, members...)
}

// EvalSha pauses after an error, or the server would spin through an outage.
// Assumes that the server asks for a task with EVALSHA.
func (c confinedClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	result := c.Client.EvalSha(ctx, sha, keys, args...)
	if err := result.Err(); err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "NOSCRIPT") {
		time.Sleep(errorPause)
	}
	return result
}

// asynqLog logs all that asynq says at debug level. The heartbeat already reports an outage, once.
type asynqLog struct{ log *slog.Logger }

func (l asynqLog) Debug(args ...any) { l.log.Debug("asynq", "says", fmt.Sprint(args...)) }
func (l asynqLog) Info(args ...any)  { l.Debug(args...) }
func (l asynqLog) Warn(args ...any)  { l.Debug(args...) }
func (l asynqLog) Error(args ...any) { l.Debug(args...) }
func (l asynqLog) Fatal(args ...any) { l.Debug(args...) }
