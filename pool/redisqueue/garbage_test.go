package redisqueue

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/pool"
)

func TestARoomsUserReachesOnlyItsRoom(t *testing.T) {
	b := newFixture(t)
	q := b.join(b.redis.URL())
	q.send("a.b", 1)
	client, other := b.connect(b.redis.User("a", ACL("a"))), roomKeys("a.b")
	for _, command := range [][]any{
		{"xadd", other.answers(q.id), "*", fieldTask, "T"},
		{"eval", "return redis.call('xadd', ARGV[1], '*', 'task', 'T')", 0, other.answers(q.id)},
		{"hgetall", other.tickets(q.id)},
		{"rpoplpush", other.pendingList(), roomKeys("a").pendingList()},
		{"set", other.about(), "{}"},
		{"hset", batchKey(q.batch), "cancel", 1},
		{"set", "fanseal:submission:S", "{}"},
		{"scan", 0},
		{"publish", asynqChannel, "T"},
		{"script", "flush"},
		{"flushall"},
	} {
		if err := client.rdb.Do(t.Context(), command...).Err(); err == nil || !strings.Contains(err.Error(), "NOPERM") && !strings.Contains(err.Error(), "can't access") {
			t.Errorf("%v: got %v, want a refusal", command, err)
		}
	}
	if err := client.Serve(t.Context(), newWorker("a.b", 1, finish), ServeOptions{}); err == nil || !strings.Contains(err.Error(), "may not serve the room a.b") {
		t.Errorf("serving another room: %v", err)
	}
	if rules := ACL("*"); rules != "" {
		t.Errorf("a pattern for a name gives %q", rules)
	}
}

func TestUnreadableReportsBecomeFailures(t *testing.T) {
	b := newFixture(t)
	q := b.join(b.redis.URL())
	task := string(q.send("a", 1)[0])
	add := func(fields ...any) {
		b.must(b.redis.Client.XAdd(t.Context(), &redis.XAddArgs{Stream: roomKeys("a").answers(q.id), Values: fields}).Err())
	}
	add("neither", "this")
	add(fieldTask, strings.Repeat("T", 1000), fieldClaimed, "W")
	add(fieldWant, "no digest", fieldRequest, "R")
	for report, says := range map[string]string{
		"\xff{":                                  "cannot be read",
		`{"task": "ANOTHER", "done": true}`:      "cannot be read",
		`{"task": "` + task + `", "done": "so"}`: "cannot be read",
		`{"task": "` + task + `", "result": {"stdout": "` + strings.Repeat("x", 1<<20) + `"}}`: "limits allow",
	} {
		add(fieldTask, task, fieldReport, report)
		if got := q.next(); string(got.Task) != task || !got.Done || got.Failure == nil || !got.Failure.Ran || !strings.Contains(got.Failure.Message, says) {
			t.Fatalf("%.60q became %+v", report, got)
		}
	}
	add(fieldTask, task, fieldReport, `{"task": "`+task+`", "Room": "b", "-": "b"}`)
	if got := q.next(); got.Room != "a" || got.Failure != nil {
		t.Fatalf("a report that names another room became %+v", got)
	}
}

func TestARoomWithCorruptKeysAffectsNoOther(t *testing.T) {
	b := newFixture(t)
	ctx, rdb, bad := t.Context(), b.redis.Client, roomKeys("bad")
	b.serve(b.redis.URL(), newWorker("good", 1, finish), 0)
	q := b.join(b.redis.URL())
	q.send("bad", 1)
	for _, key := range []string{bad.about(), bad.workers(), bad.tickets(q.id), bad.answers(q.id), bad.pendingList(), bad.prefix() + "x" + aboutSuffix} {
		b.must(rdb.Del(ctx, key).Err())
		b.must(rdb.ZAdd(ctx, key, redis.Z{Member: "junk"}).Err())
	}
	if withdrawn, err := q.Withdraw(ctx, "bad", q.send("bad", 1)); err != nil || len(withdrawn) > 0 {
		t.Fatalf("withdrew %v, %v", withdrawn, err)
	}
	for _, task := range []*asynq.Task{
		asynq.NewTask("other", nil), asynq.NewTask(taskType, []byte("\xff")), asynq.NewTask(taskType, []byte(`{"handle": "H"}`)),
		asynq.NewTask(taskType, []byte(`{"handle": "H", "task": {"id": "T"}}`)),
	} {
		_, err := asynq.NewClientFromRedisClient(rdb).Enqueue(task, asynq.Queue(roomKeys("good").queue()))
		b.must(err)
	}
	q.pollUntil("only the good room is on offer", offered("good"))
	q.wantDone(q.send("good", 2)...)
	b.eventually("the garbage is neither retried nor archived", func() bool { return len(b.redis.Keys(roomKeys("good").taskHash("*"))) == 0 })
}

const validAbout = `{"name": "a", "provider": "p", "isolation": "vm"`

func TestAnnouncementsAreChecked(t *testing.T) {
	now := time.Now()
	beat := func(age time.Duration, slots int) string { return fmt.Sprint(now.Add(-age).UnixMilli(), " ", slots) }
	beats := map[string]string{
		"live": beat(time.Second, 2), "draining": beat(0, 0), "lapsed": beat(beatTimeout+time.Second, 4), "future": beat(-time.Hour, 8),
		"negative": beat(0, -1), "huge": beat(0, 1<<30), "\x1b[2J": beat(0, 16), "junk": "junk",
	}
	if offer, ok := readOffer("a", validAbout+"}", beats, now); !ok || offer.Slots != 2 || len(offer.Workers) != 2 {
		t.Errorf("got %+v", offer)
	}
	for _, rest := range []string{"", `, "name": "b"}`, `, "isolation": ""}`, `, "usd_per_second": -1}`, `, "overhead_ms": 9000000000000000000}`} {
		if offer, ok := readOffer("a", validAbout+rest, beats, now); ok {
			t.Errorf("%s was taken as %+v", rest, offer)
		}
	}
}

func FuzzWhatRoomsWrite(f *testing.F) {
	f.Add(validAbout+"}", "1000 1")
	f.Add(`{"task": "T", "done": true, "result": {"stdout": {"base64": "/w=="}}}`, "T")
	f.Fuzz(func(t *testing.T, text, word string) {
		if offer, ok := readOffer("a", text, map[string]string{"W": word}, time.UnixMilli(1000)); ok && (offer.Room.Name != "a" || offer.Slots < 0) {
			t.Errorf("got %+v", offer)
		}
		report := readReport(redis.XMessage{Values: map[string]any{fieldTask: word, fieldReport: text}}, 1<<20)
		if report != nil && (report.Task != pool.TaskID(word) || report.Room != "" || report.Claimed != "") {
			t.Errorf("got %+v", report)
		}
	})
}
