package redisqueue

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	maxAboutBytes  = 16 << 10
	maxWorkerSlots = 10_000
)

// Rooms lists the rooms that have a live worker, by name.
func (c *Client) Rooms(ctx context.Context) ([]pool.Offer, error) {
	rooms, err := c.roomsWithKey(ctx, aboutSuffix)
	if err != nil {
		return nil, err
	}
	pipe := c.rdb.Pipeline()
	offers := askOffers(ctx, pipe, rooms)
	if err := firstError(pipe.Exec(ctx)); err != nil {
		return nil, err
	}
	return offers(), nil
}

// roomsWithKey finds the rooms that have a key with the suffix. There is no list of rooms, since every room could corrupt it.
func (c *Client) roomsWithKey(ctx context.Context, suffix string) ([]roomKeys, error) {
	names, err := redisconn.Names(ctx, c.rdb, roomPrefix, suffix)
	var rooms []roomKeys
	for _, name := range names {
		if roomForm.MatchString(name) {
			rooms = append(rooms, roomKeys(name))
		}
	}
	return rooms, err
}

// askOffers adds to a pipeline the reads of each room's description and heartbeats. Its result parses the replies.
func askOffers(ctx context.Context, pipe redis.Pipeliner, rooms []roomKeys) func() []pool.Offer {
	abouts, beats := make([]*redis.StringCmd, len(rooms)), make([]*redis.MapStringStringCmd, len(rooms))
	for i, room := range rooms {
		abouts[i], beats[i] = pipe.GetRange(ctx, room.about(), 0, maxAboutBytes-1), pipe.HGetAll(ctx, room.workers())
	}
	now := pipe.Time(ctx)
	return func() (offers []pool.Offer) {
		for i, room := range rooms {
			if offer, ok := readOffer(room, abouts[i].Val(), beats[i].Val(), now.Val()); ok {
				offers = append(offers, offer)
			}
		}
		return offers
	}
}

// readOffer checks all that a room wrote. now is Redis's time, so that the machines' clocks need not agree.
func readOffer(room roomKeys, about string, beats map[string]string, now time.Time) (offer pool.Offer, ok bool) {
	if json.Unmarshal([]byte(about), &offer.Room) != nil || offer.Room.Name != string(room) || !plausible(&offer.Room) {
		return offer, false
	}
	for _, id := range slices.Sorted(maps.Keys(beats)) {
		stamp, count, _ := strings.Cut(beats[id], " ")
		beat, errStamp := strconv.ParseInt(stamp, 10, 64)
		slots, errCount := strconv.Atoi(count)
		if errStamp == nil && errCount == nil && isID(id) &&
			slots >= 0 && slots <= maxWorkerSlots && now.Sub(time.UnixMilli(beat)).Abs() < beatTimeout {
			offer.Slots, offer.Workers = offer.Slots+slots, append(offer.Workers, pool.WorkerID(id))
		}
	}
	return offer, len(offer.Workers) > 0
}

func plausible(room *record.Room) bool {
	const maxUSDPerSecond = 1000
	return room.Provider != "" && room.Isolation >= record.Process &&
		room.USDPerSecond >= 0 && room.USDPerSecond <= maxUSDPerSecond &&
		room.OverheadMS >= 0 && room.OverheadMS <= plan.MaxTimeMS
}

// recentOffers keeps workers in the fleet for a grace period after an outage,
// since they need time to send a heartbeat again.
type recentOffers struct {
	offers     []pool.Offer
	polled     time.Time
	graceUntil time.Time
}

func (r *recentOffers) startGrace(now time.Time) { r.graceUntil = now.Add(beatTimeout) }

// update takes the offers of a poll and returns them, during a grace period with the previous workers added.
func (r *recentOffers) update(offers []pool.Offer, now time.Time) []pool.Offer {
	if now.Sub(r.polled) > beatTimeout/2 {
		r.startGrace(now)
	}
	if now.Before(r.graceUntil) {
		for _, old := range r.offers {
			at := slices.IndexFunc(offers, func(o pool.Offer) bool { return o.Room.Name == old.Room.Name })
			if at < 0 {
				offers = append(offers, old)
				continue
			}
			workers := slices.Concat(offers[at].Workers, old.Workers)
			slices.Sort(workers)
			offers[at].Workers = slices.Compact(workers)
		}
	}
	r.offers, r.polled = offers, now
	return offers
}
