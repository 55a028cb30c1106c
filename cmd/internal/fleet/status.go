package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/record"
)

// harnessInfo is what a harness worker publishes about itself.
type harnessInfo struct {
	Prefix string        `json:"prefix"`
	Key    record.Digest `json:"key_id"`
}

// A finalStatus is how a detached batch last stopped.
type finalStatus struct {
	Batch    record.BatchID `json:"batch"`
	Name     string         `json:"name"`
	Location string         `json:"location"`
	Progress pool.Progress  `json:"progress"`
	State    string         `json:"state"`
	At       time.Time      `json:"at"`
}

// shownStopped is how many of the latest detached batches the status lists.
const shownStopped = 20

// Status prints the fleet's rooms, harness workers and batches.
func (c *Client) Status(ctx context.Context, w io.Writer) error {
	offers, errRooms := c.queue.Rooms(ctx)
	batches, errBatches := c.queue.Batches(ctx)
	harnesses, errHarnesses := readAll[harnessInfo](ctx, c.rdb, harnessPrefix)
	stopped, errStopped := readAll[finalStatus](ctx, c.rdb, finalStatusPrefix)
	if err := cmp.Or(errRooms, errBatches, errHarnesses, errStopped); err != nil {
		return explain(err)
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	table(out, "no room has a worker", "ROOM\tPROVIDER\tTIER\tENGINES\tWORKERS\tSLOTS\tUSD/S\tWHERE\tKEY", roomRows(offers))
	fmt.Fprintln(out)
	var rows [][]any
	for _, h := range harnesses {
		rows = append(rows, []any{h.Key.Short(), h.Prefix})
	}
	table(out, "no harness worker is running", "HARNESS KEY\tWRITES UNDER", rows)
	fmt.Fprintln(out)
	table(out, "no batch is running", "BATCH\tNAME\tTRIALS\tDISAGREED\tFAILED\tUSD\tBUNDLE\tSTATE", batchRows(batches, stopped))
	// Some services forbid INFO, and then there is nothing to say.
	if memory := c.rdb.Info(ctx, "memory").Val(); strings.Contains(memory, "maxmemory_policy:") && !strings.Contains(memory, ":noeviction") {
		fmt.Fprintln(out, "\nwarning: this Redis evicts keys when it is full, which stalls tasks; set maxmemory-policy noeviction")
	}
	return out.Flush()
}

// table writes rows, and escapes their cells, which may hold untrusted text.
func table(out io.Writer, empty, heading string, rows [][]any) {
	if len(rows) == 0 {
		heading = empty
	}
	fmt.Fprintln(out, heading)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(plain.Text(plain.Clip(fmt.Sprint(cell), 500)), "-")
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
}

func roomRows(offers []pool.Offer) (rows [][]any) {
	for _, offer := range offers {
		room := offer.Room
		var engines []string
		for _, language := range slices.Sorted(maps.Keys(room.Engines)) {
			engines = append(engines, fmt.Sprintf("%s:%s", language, room.Engines[language]))
		}
		key := ""
		if room.Key != nil {
			key = room.Key.ID().Short()
		}
		rows = append(rows, []any{
			room.Name, room.Provider, room.Isolation, strings.Join(engines, ","), len(offer.Workers), offer.Slots,
			strconv.FormatFloat(room.USDPerSecond, 'f', -1, 64), room.Where, key,
		})
	}
	return rows
}

func batchRows(batches []redisqueue.Batch, stopped []finalStatus) (rows [][]any) {
	add := func(id record.BatchID, name string, p pool.Progress, location, state string) {
		trials := fmt.Sprintf("%d/%d", p.Trials-p.Incomplete, p.Trials)
		rows = append(rows, []any{id, name, trials, p.Disagreed, p.Failed, fmt.Sprintf("%.4f", p.CostUSD), location, state})
	}
	for _, b := range batches {
		state := "running"
		if b.Silent > 0 {
			state = fmt.Sprintf("its harness has been silent for %s", b.Silent.Round(time.Second))
		} else if b.Progress.Waiting != "" {
			state = "waiting: " + b.Progress.Waiting
		}
		add(b.ID, b.Name, b.Progress, b.Location, state)
		stopped = slices.DeleteFunc(stopped, func(e finalStatus) bool { return e.Batch == b.ID })
	}
	slices.SortFunc(stopped, func(a, b finalStatus) int { return b.At.Compare(a.At) })
	for _, e := range stopped[:min(len(stopped), shownStopped)] {
		add(e.Batch, e.Name, e.Progress, e.Location, e.State)
	}
	return rows
}

// readAll decodes the value of each key with the prefix, and skips those that are malformed.
func readAll[T any](ctx context.Context, rdb *redis.Client, prefix string) (values []T, err error) {
	keys, err := redisconn.Names(ctx, rdb, prefix, "")
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	for i := range keys {
		keys[i] = prefix + keys[i]
	}
	texts, err := rdb.MGet(ctx, keys...).Result()
	for _, text := range texts {
		var value T
		if text, ok := text.(string); ok && json.Unmarshal([]byte(text), &value) == nil {
			values = append(values, value)
		}
	}
	return values, err
}
