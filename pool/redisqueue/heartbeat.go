package redisqueue

import (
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
)

// ErrOtherRoom is a worker whose room is not the one that its name already stands for.
var ErrOtherRoom = errors.New("live workers describe the room differently")

// A rival is another description of the room, and the time that it has left.
type rival struct {
	about string
	left  int64
}

// beat renews the worker's entry, unless a rival description holds the room.
func (s *server) beat(ctx context.Context) (*rival, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*beatInterval)
	defer cancel()
	slots := s.slots
	if s.isDraining() {
		slots = 0
	}
	reply, err := beatScript.Run(ctx, s.rdb, []string{s.keys.about(), s.keys.workers()}, s.about, string(s.id), slots, lapse.Milliseconds()).Slice()
	if len(reply) < 2 {
		return nil, err
	}
	about, _ := reply[0].(string)
	left, _ := reply[1].(int64)
	return &rival{about, left}, nil
}

// announce makes the first heartbeat. A rival description may be a dead
// worker's, so it is waited out unless somebody renews it.
func (s *server) announce(ctx context.Context) (joined bool, err error) {
	// Workers that were killed left their entries behind.
	s.leave(ctx)
	for last := (*rival)(nil); ; {
		other, err := s.beat(ctx)
		switch {
		case redis.HasErrorPrefix(err, "NOPERM"):
			return false, fmt.Errorf("this Redis user may not serve the room %s: %w", s.keys, err)
		case err != nil && !redisconn.Outage(err):
			return false, err
		case err == nil && other == nil:
			return true, nil
		case other != nil && (other.left < 0 || last != nil && other.left > last.left):
			return false, s.refusal(other)
		}
		if last = other; !redisconn.Sleep(ctx, beatInterval/4) {
			return false, nil
		}
	}
}

// keepBeating returns nil when ctx ends, and an error if the worker may serve no longer.
func (s *server) keepBeating(ctx context.Context) error {
	for away := false; ; {
		other, err := s.beat(ctx)
		if err == nil && other != nil {
			return s.refusal(other)
		}
		if err == nil {
			err = s.obeyStops(ctx)
		}
		select {
		case <-ctx.Done():
			return nil
		default:
		}
		switch {
		case err != nil && !away:
			s.Log.Warn("Redis cannot be reached; waiting for it", "reason", err)
		case err == nil && away:
			s.Log.Info("Redis is back")
		}
		if away = err != nil; s.OnBeat != nil {
			s.OnBeat(err)
		}
		if !redisconn.Sleep(ctx, beatInterval) {
			return nil
		}
	}
}

// obeyStops stops the running tasks of the batches that have been cancelled, closed or taken over.
func (s *server) obeyStops(ctx context.Context) error {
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

// leave saves the fleet the wait for the heartbeat to lapse.
func (s *server) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := leaveScript.Run(ctx, s.rdb, []string{s.keys.about(), s.keys.workers()}, string(s.id), lapse.Milliseconds()).Err(); err != nil {
		s.Log.Debug("the room's list of workers could not be tidied", "reason", err)
	}
}

// refusal names the fields in which two descriptions differ.
func (s *server) refusal(other *rival) error {
	var ours, theirs map[string]json.RawMessage
	differences := []string{"theirs cannot be read"}
	if json.Unmarshal(s.about, &ours) == nil && json.Unmarshal([]byte(other.about), &theirs) == nil {
		all := maps.Clone(ours)
		maps.Copy(all, theirs)
		differences = nil
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if here, there := shown(ours[name]), shown(theirs[name]); here != there {
				differences = append(differences, fmt.Sprintf("%.40s is %.200s here and %.200s there", name, here, there))
			}
		}
	}
	return fmt.Errorf("%w (%s): give this one another name than %s, or stop them first", ErrOtherRoom, strings.Join(differences, "; "), s.keys)
}

func shown(value json.RawMessage) string {
	if value == nil {
		return "unset"
	}
	return string(value)
}
