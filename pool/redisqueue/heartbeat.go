package redisqueue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/record"
)

// ErrOtherRoom is a worker that describes its room differently from the live workers of that name.
var ErrOtherRoom = errors.New("live workers describe the room differently")

// beat sends a heartbeat, unless other workers describe the room differently.
// It then returns their description, and the milliseconds until that expires.
func (s *server) beat(ctx context.Context) (theirs string, leftMS int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*beatInterval)
	defer cancel()
	slots := s.slots
	if s.draining.Load() {
		slots = 0
	}
	reply, err := beatScript.Run(ctx, s.rdb, []string{s.keys.about(), s.keys.workers()}, s.about, string(s.id), slots, beatTimeout.Milliseconds()).Slice()
	if len(reply) < 2 {
		return "", 0, err
	}
	theirs, _ = reply[0].(string)
	leftMS, _ = reply[1].(int64)
	return theirs, cmp.Or(leftMS, 1), nil
}

// announce sends the first heartbeat. Another description of the room may be a
// dead worker's, so it waits for that to expire, unless somebody renews it.
func (s *server) announce(ctx context.Context) (joined bool, err error) {
	// This removes the entries that killed workers left behind.
	s.leave(ctx)
	var theirs string
	err = redisconn.Acquire(ctx, func() (leftMS int64, err error) {
		err = redisconn.Retry(ctx, func() (err error) {
			theirs, leftMS, err = s.beat(ctx)
			return err
		})
		return leftMS, err
	})
	switch {
	case errors.Is(err, redisconn.ErrHeld):
		return false, s.otherRoomError(theirs)
	case redis.HasErrorPrefix(err, "NOPERM"):
		return false, fmt.Errorf("this Redis user may not serve the room %s: %w", s.keys, err)
	case redisconn.Outage(err):
		// Only the end of ctx stops the wait for Redis, and that is no failure.
		return false, nil
	}
	return err == nil, err
}

// keepBeating returns nil when ctx ends, and an error if the worker may serve no longer.
func (s *server) keepBeating(ctx context.Context) error {
	for logOutage := redisconn.LogOutages(s.Log); ; {
		theirs, leftMS, err := s.beat(ctx)
		if leftMS != 0 {
			return s.otherRoomError(theirs)
		}
		if err == nil {
			err = s.stopCancelledTasks(ctx)
		}
		if ctx.Err() == nil {
			if logOutage(err); s.OnBeat != nil {
				s.OnBeat(err)
			}
		}
		if !retry.Sleep(ctx, beatInterval) {
			return nil
		}
	}
}

// stopCancelledTasks stops the running tasks of the batches that have been cancelled, closed or taken over.
func (s *server) stopCancelledTasks(ctx context.Context) error {
	var keys []string
	var stops []context.CancelFunc
	s.mu.Lock()
	for h, batch := range s.batches {
		keys, stops = append(keys, s.keys.stop(h)), append(stops, batch.stop)
	}
	s.mu.Unlock()
	if len(keys) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*beatInterval)
	defer cancel()
	flags, err := s.rdb.MGet(ctx, keys...).Result()
	for i, flag := range flags {
		if flag != nil {
			stops[i]()
		}
	}
	return err
}

// leave removes the worker from its room, so that nobody waits for its heartbeat to time out.
func (s *server) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := leaveScript.Run(ctx, s.rdb, []string{s.keys.about(), s.keys.workers()}, string(s.id), beatTimeout.Milliseconds()).Err(); err != nil {
		s.Log.Debug("the room's list of workers could not be tidied", "reason", err)
	}
}

func showField(value json.RawMessage) string {
	var key *record.PublicKey
	if json.Unmarshal(value, &key) == nil && key != nil && !key.ID().IsZero() {
		return key.ID().Short()
	}
	return cmp.Or(string(value), "unset")
}

// otherRoomError names the fields in which the other workers' description differs.
func (s *server) otherRoomError(description string) error {
	var ours, theirs map[string]json.RawMessage
	differences := []string{"theirs cannot be read"}
	if json.Unmarshal(s.about, &ours) == nil && json.Unmarshal([]byte(description), &theirs) == nil {
		all := maps.Clone(ours)
		maps.Copy(all, theirs)
		differences = nil
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if here, there := showField(ours[name]), showField(theirs[name]); here != there {
				differences = append(differences, fmt.Sprintf("%.40s is %.200s here and %.200s there", name, here, there))
			}
		}
	}
	return fmt.Errorf("%w (%s): give this one another name than %s, or stop them first", ErrOtherRoom, strings.Join(differences, "; "), s.keys)
}
