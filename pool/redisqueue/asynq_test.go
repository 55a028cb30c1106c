package redisqueue

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// TestAsynqAssumptions checks what asynq.go assumes against the real asynq. If a
// case fails after an upgrade, its name is the assumption that no longer holds.
func TestAsynqAssumptions(t *testing.T) {
	t.Parallel()
	for assumption, check := range map[string]func(asynqFixture){
		"a pending task is its ID in one list and a hash that holds its state":  checkPendingTasks,
		"enqueueing uses only SADD and one script":                              checkPipelinedEnqueue,
		"the encoding of a task stays the same":                                 checkEncoding,
		"a server needs only what the ACL allows":                               checkACL,
		"a server that cannot list itself gives up and still renews its leases": checkUnlisted,
		"a killed worker's task is delivered again":                             checkRedelivery,
		"a server asks for a task with EVALSHA":                                 checkErrorPause,
	} {
		t.Run(assumption, func(t *testing.T) {
			f := newFixture(t)
			check(asynqFixture{f, asynq.NewInspectorFromRedisClient(f.redis.Client)})
		})
	}
}

const (
	testRoom roomKeys = "a"
	// queueList is the one key outside a queue's own that enqueueing writes.
	queueList = "asynq:queues"
)

// An asynqFixture can also see testRoom's queue through asynq's public API.
type asynqFixture struct {
	fixture
	inspector *asynq.Inspector
}

// enqueuePlainly uses asynq's own client. The ID is also the payload.
func (f asynqFixture) enqueuePlainly(id string, options ...asynq.Option) {
	f.Helper()
	options = append(options, asynq.Queue(testRoom.queue()), asynq.TaskID(id))
	_, err := asynq.NewClientFromRedisClient(f.redis.Client).Enqueue(asynq.NewTask(taskType, []byte(id)), options...)
	f.must(err)
}

// enqueue uses ours.
func (f asynqFixture) enqueue(ids ...string) {
	f.Helper()
	defer func() {
		if failure := recover(); failure != nil {
			f.Fatalf("asynq called a method that pipelinedClient lacks: %v", failure)
		}
	}()
	var messages []message
	for _, id := range ids {
		messages = append(messages, message{id, []byte(id)})
	}
	_, err := f.redis.Client.Pipelined(f.Context(), func(pipe redis.Pipeliner) error { return enqueue(f.Context(), pipe, testRoom, messages) })
	f.must(err)
}

// consume starts a server with two slots. A task whose ID starts with "hold" runs
// until stop is called or the test ends, and one that starts with "fail" fails.
func (f asynqFixture) consume(url string) (stop func()) {
	f.Helper()
	holding, release := context.WithCancel(f.Context())
	server, err := consume(f.connect(url).rdb, testRoom, 2, slog.New(slog.DiscardHandler), func(_ string, id []byte) {
		if strings.HasPrefix(string(id), "hold") {
			<-holding.Done()
		} else if strings.HasPrefix(string(id), "fail") {
			panic("asynq counts a panic as a failure")
		}
	})
	stop = sync.OnceFunc(func() {
		release()
		server.Shutdown()
	})
	f.Cleanup(stop)
	f.must(err)
	return stop
}

const deleted = "deleted"

// state is asynq's name for a task's state, or deleted.
func (f asynqFixture) state(id string) string {
	f.Helper()
	info, err := f.inspector.GetTaskInfo(testRoom.queue(), id)
	if errors.Is(err, asynq.ErrTaskNotFound) {
		return deleted
	}
	f.must(err)
	return info.State.String()
}

func (f asynqFixture) awaitState(id, state string) {
	f.Helper()
	f.eventually(id+" is "+state, func() bool { return f.state(id) == state })
}

// wantKeys expects exactly these keys.
func (f asynqFixture) wantKeys(want ...string) {
	f.Helper()
	if got := slices.Sorted(slices.Values(f.redis.Keys("*"))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Fatalf("the keys are %q, want %q", got, want)
	}
}

// lease finds the sorted set that says when an active task's lease expires.
func (f asynqFixture) lease(id string) (key string, expiry float64) {
	f.Helper()
	for _, key := range f.redis.Keys("*") {
		if expiry, err := f.redis.Client.ZScore(f.Context(), key, id).Result(); err == nil {
			return key, expiry
		}
	}
	f.Fatalf("no sorted set holds the lease of %s", id)
	return "", 0
}

func checkPendingTasks(f asynqFixture) {
	ids := []string{"hold-1", "hold-2", "waiting"}
	for _, id := range ids {
		f.enqueuePlainly(id)
	}
	f.wantKeys(queueList, testRoom.pendingList(), testRoom.taskHash("hold-1"), testRoom.taskHash("hold-2"), testRoom.taskHash("waiting"))
	f.consume(f.redis.URL())
	f.awaitState("hold-2", "active")

	ids = append(ids, "unknown")
	pipe := f.redis.Client.Pipeline()
	for _, id := range ids {
		pending := askPending(f.Context(), pipe, testRoom, id)
		if f.must(firstError(pipe.Exec(f.Context()))); pending() != (id == "waiting") {
			f.Errorf("askPending says %v of a task that asynq calls %s", pending(), f.state(id))
		}
	}
	unqueue(f.Context(), pipe, testRoom, ids)
	f.must(firstError(pipe.Exec(f.Context())))
	queue, err := f.inspector.GetQueueInfo(testRoom.queue())
	if err != nil || queue.Size != 2 || queue.Active != 2 || f.state("hold-1") != "active" || f.state("waiting") != deleted {
		f.Errorf("after unqueue the queue is %+v, %v; want only the two active tasks", queue, err)
	}
}

func checkPipelinedEnqueue(f asynqFixture) {
	// Redis has no script yet. A Send that is retried repeats its IDs.
	f.enqueue("1", "2")
	f.enqueue("1", "2", "3")
	tasks, err := f.inspector.ListPendingTasks(testRoom.queue())
	f.must(err)
	var ids []string
	for _, task := range tasks {
		if ids = append(ids, task.ID); task.Type != taskType || string(task.Payload) != task.ID || task.MaxRetry != asynqRetries || task.Timeout != asynqTimeout {
			f.Errorf("asynq reads a task as %+v", task)
		}
	}
	if !slices.Equal(ids, []string{"1", "2", "3"}) {
		f.Errorf("the pending tasks are %q, want each once and in order", ids)
	}
}

func checkEncoding(f asynqFixture) {
	// This is what released harnesses write, and what released workers read.
	want := map[string]string{"msg": "\n\rfanseal:run:1\x12\x01T\x1a\x01T\"\tfanseal:a(\x03@\x80\x9a\x9e\x01", "state": "pending"}
	f.enqueuePlainly("T", asynq.MaxRetry(asynqRetries), asynq.Timeout(asynqTimeout))
	got := f.redis.Client.HGetAll(f.Context(), testRoom.taskHash("T")).Val()
	if delete(got, "pending_since"); !maps.Equal(got, want) {
		f.Errorf("a task is stored as %q, want %q", got, want)
	}
}

// checkACL takes tasks down every path, which also lasts until each of the server's timers has fired.
func checkACL(f asynqFixture) {
	f.enqueuePlainly("hold")
	f.enqueuePlainly("done")
	f.enqueuePlainly("fail twice", asynq.MaxRetry(1))
	f.enqueuePlainly("done and kept", asynq.Retention(time.Second))
	stop := f.consume(f.redis.User("a", ACL("a")))
	wantNoRefusal := func() {
		refusals, err := f.redis.Client.ACLLog(f.Context(), 1).Result()
		if f.must(err); len(refusals) > 0 {
			f.Fatalf("the ACL refused the %s %s", refusals[0].Reason, refusals[0].Object)
		}
	}
	f.eventually("the tasks have ended", func() bool {
		wantNoRefusal()
		return f.state("done") == deleted && f.state("fail twice") == "archived" && f.state("done and kept") == deleted
	})
	stop()
	wantNoRefusal()
	if all, allowed := f.redis.Keys("*"), f.redis.Keys("asynq:*"); len(all) != len(allowed) {
		f.Errorf("the harness may use only %q of the keys %q", allowed, all)
	}
}

func checkUnlisted(f asynqFixture) {
	f.enqueuePlainly("hold")
	f.consume(f.redis.URL())
	f.awaitState("hold", "active")
	_, first := f.lease("hold")
	f.eventually("the lease is renewed", func() bool {
		_, expiry := f.lease("hold")
		return expiry > first
	})
	if servers, err := f.inspector.Servers(); err != nil || len(servers) > 0 {
		f.Errorf("asynq lists %d servers, %v", len(servers), err)
	}
	f.wantKeys(append(f.redis.Keys(testRoom.queuePrefix()+"*"), queueList)...)
}

func checkRedelivery(f asynqFixture) {
	f.enqueuePlainly("hold", asynq.MaxRetry(asynqRetries))
	link := f.redis.NewLink(f)
	stop := f.consume(f.redis.URLAt(link.Addr))
	f.awaitState("hold", "active")
	link.Cut()
	stop()
	// This stands for the minute or two that a lease takes to expire.
	key, _ := f.lease("hold")
	f.must(f.redis.Client.ZAdd(f.Context(), key, redis.Z{Member: "hold", Score: 1}).Err())
	f.consume(f.redis.URL())
	f.eventually("another server has the task", func() bool {
		info, err := f.inspector.GetTaskInfo(testRoom.queue(), "hold")
		if f.must(err); info.State == asynq.TaskStateArchived {
			f.Fatal("the task was archived")
		}
		return info.State == asynq.TaskStateActive && info.Retried == 1
	})
}

func checkErrorPause(f asynqFixture) {
	refusals := func() (count int) {
		_, rest, _ := strings.Cut(f.redis.Client.Info(f.Context(), "errorstats").Val(), "NOPERM:count=")
		digits, _, _ := strings.Cut(rest, "\r")
		count, err := strconv.Atoi(cmp.Or(digits, "0"))
		f.must(err)
		return count
	}
	f.consume(f.redis.User("keyless", "+@all allchannels"))
	f.eventually("the server is refused", func() bool { return refusals() > 0 })
	const more = 30
	start := time.Now()
	before := refusals()
	f.eventually("the server has been refused many times", func() bool { return refusals() >= before+more })
	// A few of them are the server's housekeeping. A slow machine only adds to the time.
	if took := time.Since(start); took < more/2*errorPause {
		f.Errorf("%d refusals took %s, so the server spins during an outage", more, took)
	}
}
