package redisqueue

import (
	"crypto/rand"
	"embed"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/record"
)

const (
	beatInterval = time.Second
	// lapse is how long a worker may be silent before it counts as gone.
	lapse = 6 * time.Second
	// harnessSilence is how long a harness may go without polling before another may take its batch.
	harnessSilence = 4 * time.Second
	// A batch's key goes before its keys in the rooms, so a harness that comes back sees every loss.
	batchLife   = time.Minute
	roomKeyLife = 2 * batchLife
	sourceLife  = 30 * time.Second
)

const (
	batchPrefix = "fanseal:batch:"
	roomPrefix  = "fanseal:room:"
	aboutSuffix = ":about"
)

func batchKey(id record.BatchID) string { return batchPrefix + string(id) }

// A handle is the random name of one Join.
type handle string

func newHandle() handle { return handle(rand.Text()) }

var roomForm = regexp.MustCompile(`^[A-Za-z0-9._-]{1,63}$`)

// isID reports whether text can be a handle, or the ID of a task or a worker.
func isID(text string) bool {
	return text != "" && len(text) <= 64 && !strings.ContainsFunc(text, func(c rune) bool {
		return (c < 'A' || c > 'Z') && (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-'
	})
}

// roomKeys is a room's name, and names its keys. They are all that its workers touch.
type roomKeys string

func (r roomKeys) prefix() string { return roomPrefix + string(r) + ":" }

// about holds the room's description, and workers the time and the slots of each heartbeat.
func (r roomKeys) about() string   { return roomPrefix + string(r) + aboutSuffix }
func (r roomKeys) workers() string { return r.prefix() + "workers" }

// tickets maps a task to "" until it is claimed or withdrawn.
func (r roomKeys) tickets(h handle) string { return r.prefix() + "tickets:" + string(h) }
func (r roomKeys) answers(h handle) string { return r.prefix() + "answers:" + string(h) }

// stop exists once the handle's running tasks should be stopped.
func (r roomKeys) stop(h handle) string { return r.prefix() + "stop:" + string(h) }

// source is where the harness leaves the text that one request asked for.
func (r roomKeys) source(request string) string { return r.prefix() + "source:" + request }

// queue is the room's asynq queue, and the rest are asynq's names for its keys.
func (r roomKeys) queue() string       { return "fanseal:" + string(r) }
func (r roomKeys) queuePrefix() string { return "asynq:{" + r.queue() + "}:" }
func (r roomKeys) pending() string     { return r.queuePrefix() + "pending" }
func (r roomKeys) taskPrefix() string  { return r.queuePrefix() + "t:" }

// The fields of an entry in a stream of answers: a task with a claim or a
// report, or the digest of a source with the request's name.
const (
	fieldTask    = "task"
	fieldClaimed = "claimed"
	fieldReport  = "report"
	fieldWant    = "want"
	fieldRequest = "request"
)

// workerCommands are what a worker and its asynq server call, in scripts too.
const workerCommands = "blpop del eval evalsha exists expireat get hdel hget hgetall hset incr lpush lrem mget pexpire ping pttl " +
	"rpoplpush rpush select set subscribe time xadd zadd zrange zrangebyscore zrem zremrangebyrank zremrangebyscore"

// ACL returns the rules for a Redis user that can serve the room and do nothing
// else. For a name that no room can have, they are empty.
func ACL(room string) string {
	if !roomForm.MatchString(room) {
		return ""
	}
	keys := roomKeys(room)
	return "resetkeys ~" + keys.prefix() + "* ~" + keys.queuePrefix() + "* resetchannels &asynq:cancel -@all +" +
		strings.ReplaceAll(workerCommands, " ", " +")
}

//go:embed lua
var scripts embed.FS

func script(name string) *redis.Script {
	text, err := scripts.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return redis.NewScript(string(text))
}

var (
	beatScript     = script("beat")
	leaveScript    = script("leave")
	takeScript     = script("take")
	holdScript     = script("hold")
	releaseScript  = script("release")
	cancelScript   = script("cancel")
	issueScript    = script("issue")
	claimScript    = script("claim")
	withdrawScript = script("withdraw")
	unqueueScript  = script("unqueue")
)

// spoilt reports whether a command failed on a key of the wrong type. A room
// can do that to its own keys, and it must trouble no other room.
func spoilt(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

// settle returns a pipeline's first error, but for missing and spoilt keys.
func settle(commands []redis.Cmder, err error) error {
	harmless := func(err error) bool { return err == nil || errors.Is(err, redis.Nil) || spoilt(err) }
	if !harmless(err) {
		return err
	}
	for _, command := range commands {
		if err := command.Err(); !harmless(err) {
			return err
		}
	}
	return nil
}
