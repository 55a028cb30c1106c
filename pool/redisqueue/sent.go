package redisqueue

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// sentTasks is what a harness remembers of the tasks that it has sent to one room.
type sentTasks struct {
	keys roomKeys
	// reportBytes is the largest report that any of the tasks allows.
	reportBytes atomic.Int64

	mu    sync.Mutex
	sends int
	// unclaimed holds the tasks that no worker has reported on.
	unclaimed map[pool.TaskID]queued
	// sources are those that the room's tasks have named. It may fetch no others.
	sources plan.Sources
}

type queued struct {
	message
	since time.Time
}

// add notes the tasks of one Send, and returns its number.
func (s *sentTasks) add(tasks []*pool.Task, messages []message, sources plan.Sources) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for i, task := range tasks {
		s.unclaimed[task.ID] = queued{messages[i], now}
		s.reportBytes.Store(max(s.reportBytes.Load(), int64(largestReport(task, len(messages[i].payload)))))
		for _, recipe := range task.Recipes {
			for digest := range recipe.Digests() {
				s.sources[digest] = sources[digest]
			}
		}
	}
	s.sends++
	return s.sends
}

// largestReport allows for two streams a step and the files, each doubled by
// JSON's escapes, and for the commands and paths that a result repeats.
func largestReport(task *pool.Task, taskBytes int) int {
	const fixedBytes = 64 << 10
	steps := 1
	for _, recipe := range task.Recipes {
		steps = max(steps, len(recipe.Steps))
	}
	// Each output has a path, a digest and a size.
	const outputsBytes = record.MaxOutputFiles << 11
	named := 0
	if len(task.Recipes) > 0 && len(task.Recipes[0].Outputs) > 0 {
		named = outputsBytes
	}
	return fixedBytes + named + 8*taskBytes + 2*(2*steps+1)*int(task.Limits.OutputBytes)
}

func (s *sentTasks) source(digest record.Digest) record.Bytes {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sources[digest]
}

// forget removes tasks from the unclaimed, and returns the IDs of their messages.
func (s *sentTasks) forget(tasks ...pool.TaskID) (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, task := range tasks {
		if entry, ok := s.unclaimed[task]; ok {
			ids = append(ids, entry.id)
			delete(s.unclaimed, task)
		}
	}
	return ids
}

func (s *sentTasks) forgetAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.unclaimed)
}

// waitingSince returns the unclaimed tasks that were queued before the limit.
func (s *sentTasks) waitingSince(limit time.Time) map[pool.TaskID]message {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := map[pool.TaskID]message{}
	for task, entry := range s.unclaimed {
		if entry.since.Before(limit) {
			waiting[task] = entry.message
		}
	}
	return waiting
}

func (s *sentTasks) requeued(task pool.TaskID, m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.unclaimed[task]; ok {
		s.unclaimed[task] = queued{m, time.Now()}
	}
}
