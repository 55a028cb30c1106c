package redisqueue

import (
	"embed"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/record"
)

const (
	beatInterval = time.Second
	// beatTimeout is how long a worker may be silent before it counts as gone.
	beatTimeout = 6 * time.Second
	// harnessTimeout is how long a harness may go without polling before another may take its batch.
	harnessTimeout = 4 * time.Second
	// A batch's key expires before its keys in the rooms, so it alone tells a returning harness of any loss.
	batchTTL   = time.Minute
	roomKeyTTL = 2 * batchTTL
	sourceTTL  = 30 * time.Second
)

const (
	batchPrefix = "fanseal:batch:"
	roomPrefix  = "fanseal:room:"
	aboutSuffix = ":about"
)

func batchKey(id record.BatchID) string { return batchPrefix + string(id) }

// A harnessID is the random name of one Join. Redis and task payloads call it the handle.
type harnessID string

var roomForm = regexp.MustCompile(`^[A-Za-z0-9._-]{1,63}$`)

// isID reports whether text can be the ID of a harness, a task or a worker.
func isID(text string) bool {
	return text != "" && len(text) <= 64 && !strings.ContainsFunc(text, func(c rune) bool {
		return (c < 'A' || c > 'Z') && (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-'
	})
}

// roomKeys is a room's name, with methods that name its keys. Its workers touch no others.
type roomKeys string

func (r roomKeys) prefix() string { return roomPrefix + string(r) + ":" }

// about holds the room's description, and workers maps each worker to its last heartbeat's time and slots.
func (r roomKeys) about() string   { return roomPrefix + string(r) + aboutSuffix }
func (r roomKeys) workers() string { return r.prefix() + "workers" }

// tickets maps a task to "", then to its claim's token or to "-" if withdrawn. answers is the stream of reports.
func (r roomKeys) tickets(h harnessID) string { return r.prefix() + "tickets:" + string(h) }
func (r roomKeys) answers(h harnessID) string { return r.prefix() + "answers:" + string(h) }

// stop exists once the harness's running tasks should be stopped.
func (r roomKeys) stop(h harnessID) string { return r.prefix() + "stop:" + string(h) }

// source is where the harness leaves the text that one request asked for.
func (r roomKeys) source(request string) string { return r.prefix() + "source:" + request }

// An entry in a stream of answers has the fields task and claimed, task and
// report, or, to ask for a source, want (its digest) and request (a random name).
const (
	fieldTask    = "task"
	fieldClaimed = "claimed"
	fieldReport  = "report"
	fieldWant    = "want"
	fieldRequest = "request"
)

// workerCommands are what a worker calls, in scripts too, apart from asynq's commands.
const workerCommands = "blpop del eval evalsha exists get hdel hget hgetall hset mget pexpire ping pttl select set time xadd"

// ACL returns the rules for a Redis user that can serve the room and do nothing
// else. For a name that no room can have, they are empty.
func ACL(room string) string {
	if !roomForm.MatchString(room) {
		return ""
	}
	keys := roomKeys(room)
	commands := slices.Compact(slices.Sorted(strings.FieldsSeq(workerCommands + " " + asynqCommands)))
	return "resetkeys ~" + keys.prefix() + "* ~" + keys.queuePrefix() + "* resetchannels &" + asynqChannel + " -@all +" + strings.Join(commands, " +")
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
	joinScript     = script("join")
	pollScript     = script("poll")
	releaseScript  = script("release")
	cancelScript   = script("cancel")
	issueScript    = script("issue")
	claimScript    = script("claim")
	withdrawScript = script("withdraw")
)

// isWrongType reports whether a command failed on a key of the wrong type. A room
// can overwrite its own keys with anything, and that must not affect other rooms.
func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

// firstError returns a pipeline's first error. It ignores missing keys and keys of the wrong type.
func firstError(commands []redis.Cmder, err error) error {
	harmless := func(err error) bool { return err == nil || errors.Is(err, redis.Nil) || isWrongType(err) }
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
