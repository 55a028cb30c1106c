package redisqueue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

func TestARoomIsServedWithinItsACLAndNothingIsLeft(t *testing.T) {
	b := newFixture(t)
	stop := b.serve(b.redis.User("a", ACL("a"))+"/1", newWorker("a", 1, func(ctx context.Context, d pool.Delivery) error {
		program, errProgram := d.Source(ctx, programDigest)
		secret, errSecret := d.Source(ctx, secretDigest)
		return errors.Join(errProgram, errSecret, answer(ctx, d, program+secret))
	}), 0)
	q := b.join(b.redis.URL() + "/1")
	if fleet := q.pollUntil("the room is on offer", offered("a")); fleet.Offers[0].Slots != 1 || fleet.Epoch == "" {
		t.Fatalf("the fleet is %+v", fleet)
	}
	for _, task := range q.send("a", 20) {
		q.wantClaim(task)
		// The room gets the source that its tasks name, and no other.
		q.wantAnswer(task, sources[programDigest])
	}
	rdb := q.client.rdb
	b.eventually("what was read is deleted", func() bool {
		return rdb.XLen(t.Context(), roomKeys("a").answers(q.id)).Val() == 0 && rdb.HLen(t.Context(), roomKeys("a").tickets(q.id)).Val() == 1
	})
	if batches, err := q.client.Batches(t.Context()); err != nil || len(batches) != 1 || batches[0].Progress.Runs != 7 || batches[0].Location != "a place" {
		t.Errorf("the batches are %+v, %v", batches, err)
	}
	// A slow worker gets some tasks twice, since the harness takes them for stranded.
	b.eventually("the queue is empty", func() bool { return rdb.Exists(t.Context(), roomKeys("a").pendingList()).Val() == 0 })
	stop()
	b.must(q.Close())
	for _, key := range rdb.Keys(t.Context(), "*").Val() {
		if !strings.Contains(key, ":stop:") && !strings.Contains(key, ":processed") && key != queueList {
			t.Errorf("%s is left", key)
		}
	}
	if refused, err := rdb.ACLLog(t.Context(), 10).Result(); err != nil || len(refused) > 0 {
		t.Errorf("the ACL refused an honest worker %d things, %v: %+v", len(refused), err, refused)
	}
}

func TestATaskDeliveredTwiceIsClaimedOnce(t *testing.T) {
	b := newFixture(t)
	q := b.join(b.redis.URL())
	task := q.send("a", 1)[0]
	info, err := asynq.NewInspectorFromRedisClient(b.redis.Client).GetTaskInfo(roomKeys("a").queue(), string(task))
	b.must(err)
	_, err = asynq.NewClientFromRedisClient(b.redis.Client).Enqueue(asynq.NewTask(info.Type, info.Payload), asynq.Queue(info.Queue))
	b.must(err)
	after := q.send("a", 1)[0]
	b.serve(b.redis.URL(), newWorker("a", 1, finish), 0)
	q.wantDone(task, after)
}

func TestARefusedSendQueuesNothing(t *testing.T) {
	b := newFixture(t)
	q := b.join(b.redis.URL())
	nameless := newTask()
	nameless.ID = ""
	if err := q.Send(t.Context(), "a", []*pool.Task{newTask(), nameless}, sources); err == nil {
		t.Fatal("a task with no ID was accepted")
	}
	if queued, err := b.redis.Client.LLen(t.Context(), roomKeys("a").pendingList()).Result(); err != nil || queued != 0 {
		t.Errorf("%d tasks were queued, %v", queued, err)
	}
}

func TestWithdrawTakesBackOnlyWhatIsUnclaimed(t *testing.T) {
	b := newFixture(t)
	link := b.redis.NewLink(t)
	q := b.join(b.redis.URLAt(link.Addr))
	b.serve(b.redis.URL(), newWorker("a", 1, untilStopped), 0)
	tasks := q.send("a", 3)
	q.wantClaim(tasks[0])
	link.LoseReplyWith(string(tasks[2]))
	withdrawn, err := q.Withdraw(t.Context(), "a", tasks)
	if err != nil || !slices.Equal(withdrawn, tasks[1:]) || link.Lost() != 1 {
		t.Fatalf("withdrew %v of %v, with %d replies lost: %v", withdrawn, tasks, link.Lost(), err)
	}
	if queue, err := asynq.NewInspectorFromRedisClient(b.redis.Client).GetQueueInfo(roomKeys("a").queue()); err != nil || queue.Size != 1 {
		t.Fatalf("asynq's queue is %+v, %v; want only the running task", queue, err)
	}
	b.must(q.Cancel(t.Context()))
	q.wantAnswer(tasks[0], "stopped")
}

func TestLostRepliesLoseAndRepeatNothing(t *testing.T) {
	b := newFixture(t)
	harness, worker := b.redis.NewLink(t), b.redis.NewLink(t)
	q := b.join(b.redis.URLAt(harness.Addr))
	b.serve(b.redis.URLAt(worker.Addr), newWorker("a", 1, finish), 0)
	q.wantDone(q.send("a", 1)...)
	for _, lose := range []func(){
		func() { harness.LoseReplyTo(taskType) },
		func() { harness.LoseReplyWith(fieldClaimed) },
		func() { worker.LoseReplyWith(taskType) },
		func() { worker.LoseReplyTo(claimScript.Hash()) },
	} {
		lose()
		q.wantDone(q.send("a", 1)...)
		q.wantDone(q.send("a", 1)...)
	}
	if harness.Lost() != 2 || worker.Lost() != 2 {
		t.Fatalf("%d and %d replies were lost, want 2 of each", harness.Lost(), worker.Lost())
	}
}

func TestJoinRefusesALiveHarnessAndReplacesASilentOne(t *testing.T) {
	b := newFixture(t)
	stopped := make(chan struct{})
	b.serve(b.redis.URL(), newWorker("a", 1, func(ctx context.Context, d pool.Delivery) error {
		if d.Task().Alone {
			<-ctx.Done()
			close(stopped)
			return nil
		}
		return finish(ctx, d)
	}), 0)
	old := b.join(b.redis.URL())
	endless := newTask()
	endless.Alone = true
	b.must(old.Send(t.Context(), "a", []*pool.Task{endless, newTask()}, sources))
	old.wantClaim(endless.ID)

	// However long that took, the old harness has polled lately when the second one arrives.
	old.pollUntil("it answers", offered("a"))
	refused := make(chan error, 1)
	go func() {
		_, err := old.client.Join(t.Context(), old.batch, "", "")
		refused <- err
	}()
	old.pollUntil("the second harness gives up", func(pool.Fleet) bool { return len(refused) > 0 })
	if err := <-refused; !errors.Is(err, bundle.ErrConflict) {
		t.Fatalf("joining a running batch: %v", err)
	}
	for _, key := range b.redis.Keys("fanseal:*") {
		if b.redis.Client.TTL(t.Context(), key).Val() == -1 {
			t.Errorf("%s would outlast a dead harness", key)
		}
	}

	q := b.join(b.redis.URL())
	<-stopped
	q.wantDone(q.send("a", 1)...)
	if left := b.redis.Keys("*:answers:" + string(old.id)); len(left) > 0 || len(old.reports) > 0 {
		t.Errorf("the old harness's queued task was claimed: %v", left)
	}
	_, errPoll := old.Poll(t.Context(), pool.Progress{})
	if _, err := old.Receive(t.Context()); !errors.Is(errPoll, bundle.ErrConflict) || !errors.Is(err, bundle.ErrConflict) {
		t.Fatalf("the old harness is told %v and %v", errPoll, err)
	}
	b.must(old.Close())
	if batches, err := q.client.Batches(t.Context()); err != nil || len(batches) != 1 {
		t.Fatalf("the old harness took the batch along: %+v, %v", batches, err)
	}
}

func TestRedisRestartedEmpty(t *testing.T) {
	b := newFixture(t)
	b.serve(b.redis.User("a", ACL("a")), newWorker("a", 1, finish), 0)
	q := b.join(b.redis.URL())
	before := q.pollUntil("the room is on offer", offered("a"))
	b.redis.Stop()
	if _, err := q.Poll(t.Context(), pool.Progress{}); err == nil {
		t.Fatal("Poll hides an outage")
	}
	b.redis.Start()
	// This Send cannot know that its first try did not run.
	q.send("a", 1)
	after := q.pollUntil("Redis is back", func(pool.Fleet) bool { return true })
	if after.Epoch == before.Epoch || !offered("a")(after) {
		t.Fatalf("before: %+v\nafter: %+v", before, after)
	}
	q.wantDone(q.send("a", 2)...)
	b.eventually("the worker has reappeared", func() bool {
		rooms, err := q.client.Rooms(t.Context())
		return err == nil && len(rooms) == 1
	})
}

func TestARestartFromASnapshotIsANewEpoch(t *testing.T) {
	b := newFixture(t)
	q := b.join(b.redis.URL())
	before := q.pollUntil("it answers", offered())
	q.send("a", 1)
	b.must(b.redis.Client.Save(t.Context()).Err())
	b.redis.Stop()
	b.redis.Start()
	if after := q.pollUntil("Redis is back", offered()); after.Epoch == before.Epoch || len(b.redis.Keys(roomKeys("a").taskHash("*"))) != 1 {
		t.Fatal("the epoch stands, or the snapshot was not loaded")
	}
	b.serve(b.redis.URL(), newWorker("a", 1, finish), 0)
	q.wantDone(q.send("a", 1)...)
}

func TestWorkersGetAGracePeriodOnlyAfterAnOutage(t *testing.T) {
	offer := func(workers ...pool.WorkerID) []pool.Offer {
		return []pool.Offer{{Room: record.Room{Name: "a"}, Workers: workers}}
	}
	var r recentOffers
	now := time.Now()
	call := func(after time.Duration, heard []pool.Offer, want ...pool.WorkerID) {
		t.Helper()
		now = now.Add(after)
		if got := r.update(heard, now); len(got) != 1 || !slices.Equal(got[0].Workers, want) {
			t.Fatalf("got %+v, want the workers %v", got, want)
		}
	}
	for range 10 {
		call(time.Second, offer("x", "y", "z"), "x", "y", "z")
	}
	call(time.Second, offer("x", "y"), "x", "y")
	call(time.Minute, nil, "x", "y")
	for range beatTimeout/time.Second - 1 {
		call(time.Second, offer("y"), "x", "y")
	}
	call(time.Second, offer("y"), "y")
}

func TestCancelReturnsOnceTheHarnessHasLeft(t *testing.T) {
	b := newFixture(t)
	q := b.join(b.redis.URL())
	if err := q.client.Cancel(t.Context(), "other"); !errors.Is(err, ErrNoBatch) {
		t.Fatalf("cancelling no batch: %v", err)
	}
	cancelled := make(chan error, 1)
	go func() { cancelled <- q.client.Cancel(t.Context(), q.batch) }()
	q.pollUntil("the harness hears", func(fleet pool.Fleet) bool { return fleet.Cancelled })
	if len(cancelled) > 0 {
		t.Fatal("Cancel returned early")
	}
	b.must(errors.Join(q.Close(), <-cancelled))
	if b.join(b.redis.URL()).pollUntil("it answers", offered()).Cancelled {
		t.Fatal("the resumed batch is cancelled too")
	}
}
