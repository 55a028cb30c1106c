package redisqueue

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/pool"
)

func TestDrainFinishesWhatRunsAndTakesNoMore(t *testing.T) {
	b := newFixture(t)
	release := make(chan struct{})
	stop := b.serve(b.redis.URL(), newWorker("a", 1, func(ctx context.Context, d pool.Delivery) error {
		select {
		case <-release:
			return finish(ctx, d)
		case <-ctx.Done():
			return untilStopped(ctx, d)
		}
	}), waitLimit)
	q := b.join(b.redis.URL())
	tasks := q.send("a", 2)
	q.wantClaim(tasks[0])
	go stop()
	q.pollUntil("the worker is listed without slots", func(f pool.Fleet) bool { return len(f.Offers) == 1 && f.Offers[0].Slots == 0 })
	close(release)
	stop()
	q.wantAnswer(tasks[0], "done")
	if rooms, err := q.client.Rooms(t.Context()); err != nil || len(rooms) > 0 {
		t.Fatalf("the worker has left %+v behind: %v", rooms, err)
	}

	stop = b.serve(b.redis.URL(), newWorker("a", 1, untilStopped), time.Millisecond)
	q.wantClaim(tasks[1])
	stop()
	q.wantAnswer(tasks[1], "stopped")
}

func TestOneNameIsOneRoom(t *testing.T) {
	b := newFixture(t)
	link := b.redis.NewLink(t)
	b.serve(b.redis.URLAt(link.Addr), newWorker("a", 1, finish), 0)
	stop := b.serve(b.redis.URL(), newWorker("a", 2, finish), 0)
	client, other := b.connect(b.redis.URL()), newWorker("a", 1, finish)
	other.offer.Room.Image = "other"
	err := client.Serve(t.Context(), other, ServeOptions{})
	if !errors.Is(err, ErrOtherRoom) || !strings.Contains(err.Error(), `image is "other" here and unset there`) {
		t.Fatalf("a different room of the same name: %v", err)
	}
	if rooms, err := client.Rooms(t.Context()); err != nil || len(rooms) != 1 || rooms[0].Slots != 3 || len(rooms[0].Workers) != 2 {
		t.Fatalf("the rooms are %+v, %v", rooms, err)
	}

	// A dead worker's description is only waited out.
	stop()
	link.Cut()
	b.serve(b.redis.URL(), other, 0)
	if rooms, err := client.Rooms(t.Context()); err != nil || len(rooms) != 1 || rooms[0].Room.Image != "other" || len(rooms[0].Workers) != 1 {
		t.Fatalf("the rooms are %+v, %v", rooms, err)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	secure := testbed.NewSecureRedis(t)
	b := fixture{t, secure.Redis}
	bare := "rediss://:" + secure.Password + "@" + secure.TLSAddr
	if _, err := Connect(t.Context(), bare); err == nil || !strings.Contains(err.Error(), "?ca=FILE") {
		t.Fatalf("an unknown authority: %v", err)
	}
	elsewhere := strings.Replace(bare, "127.0.0.1", "localhost", 1)
	if _, err := Connect(t.Context(), elsewhere+"?ca="+url.QueryEscape(secure.Cert)); err == nil || !strings.Contains(err.Error(), "alternative names") {
		t.Errorf("a host that the certificate lacks: %v", err)
	}
	full := bare + "?" + url.Values{"ca": {secure.Cert}, "cert": {secure.Cert}, "key": {secure.Key}}.Encode()
	b.serve(full, newWorker("a", 1, finish), 0)
	q := b.join(full)
	q.wantDone(q.send("a", 2)...)
}

func TestAWrongPasswordIsNotShown(t *testing.T) {
	b := newFixture(t)
	for _, address := range []string{"redis://", "redis://:hunter2@", "redis://nobody:hunter2@"} {
		_, err := Connect(t.Context(), address+b.redis.Addr)
		if err == nil || !strings.Contains(err.Error(), redisconn.PasswordEnv) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestSentinelFailover(t *testing.T) {
	b := fixture{t, testbed.NewRedis(t, "repl-diskless-sync-delay 0")}
	replica := b.redis.Replica()
	b.eventually("the replica follows", func() bool {
		return strings.Contains(replica.Client.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
	sentinel := b.redis.Sentinel("main")
	b.eventually("the sentinel knows the replica", func() bool {
		return strings.Contains(sentinel.Client.Do(t.Context(), "sentinel", "replicas", "main").String(), "master-link-status:ok")
	})
	t.Setenv(redisconn.PasswordEnv, b.redis.Password)
	address := "redis+sentinel://" + sentinel.Addr + "/main"
	if _, err := Connect(t.Context(), address); err == nil || !strings.Contains(err.Error(), redisconn.SentinelPasswordEnv) {
		t.Errorf("without the sentinels' password: %v", err)
	}
	t.Setenv(redisconn.SentinelPasswordEnv, sentinel.Password)
	b.serve(address, newWorker("a", 1, finish), 0)
	q := b.join(address)
	before := q.pollUntil("the room is on offer", offered("a"))
	q.wantDone(q.send("a", 1)...)

	b.redis.Stop()
	// Any earlier, so short a timeout could take a slow master for a dead one.
	b.must(sentinel.Client.Do(t.Context(), "sentinel", "set", "main", "down-after-milliseconds", 2000).Err())
	q.pollUntil("the epoch changes", func(fleet pool.Fleet) bool { return fleet.Epoch != before.Epoch })
	// The replica may deliver the first task's reports again.
	for task := q.send("a", 1)[0]; ; {
		if report := q.next(); report.Task == task && report.Done {
			break
		}
	}
}
