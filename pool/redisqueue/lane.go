package redisqueue

import (
	"sync"
	"time"

	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A lane is what a batch has sent to one room.
type lane struct {
	keys roomKeys

	mu    sync.Mutex
	sends int
	// unclaimed holds the tasks of whose claim no word has come.
	unclaimed map[pool.TaskID]queued
	// sources are those that the room's tasks have named. It may fetch no others.
	sources plan.Sources
	// reportBytes bounds a report, by the room's largest task.
	reportBytes int
}

type queued struct {
	message
	since time.Time
}

func newLane(keys roomKeys) *lane {
	return &lane{keys: keys, unclaimed: map[pool.TaskID]queued{}, sources: plan.Sources{}}
}

// add notes the tasks of one Send, and returns its number.
func (l *lane) add(tasks []*pool.Task, messages []message, sources plan.Sources) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for i, task := range tasks {
		l.unclaimed[task.ID] = queued{messages[i], now}
		l.reportBytes = max(l.reportBytes, largestReport(task, len(messages[i].payload)))
		for _, recipe := range task.Recipes {
			for digest := range recipe.Digests() {
				l.sources[digest] = sources[digest]
			}
		}
	}
	l.sends++
	return l.sends
}

// largestReport allows for two streams a step and the files, each doubled by
// JSON's escapes, and for the commands and paths that a result repeats.
func largestReport(task *pool.Task, taskBytes int) int {
	const fixedBytes = 64 << 10
	steps := 1
	for _, recipe := range task.Recipes {
		steps = max(steps, len(recipe.Steps))
	}
	return fixedBytes + 8*taskBytes + 2*(2*steps+1)*int(task.Limits.OutputBytes)
}

func (l *lane) reportLimit() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reportBytes
}

func (l *lane) source(digest record.Digest) record.Bytes {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sources[digest]
}

// forget stops watching the tasks, and returns asynq's IDs for those that it watched.
func (l *lane) forget(tasks ...pool.TaskID) (ids []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, task := range tasks {
		if entry, ok := l.unclaimed[task]; ok {
			ids = append(ids, entry.id)
			delete(l.unclaimed, task)
		}
	}
	return ids
}

func (l *lane) forgetAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.unclaimed)
}

func (l *lane) waitingSince(limit time.Time) map[pool.TaskID]message {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting := map[pool.TaskID]message{}
	for task, entry := range l.unclaimed {
		if entry.since.Before(limit) {
			waiting[task] = entry.message
		}
	}
	return waiting
}

func (l *lane) requeued(task pool.TaskID, m message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.unclaimed[task]; ok {
		l.unclaimed[task] = queued{m, time.Now()}
	}
}
