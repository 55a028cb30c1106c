package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// runAndCheckRoom runs the task, with a smoke test before it if the room was down, and
// one after it if it faults. A paid room makes at most one, of one sandbox, and bills it to the task.
func (w *Worker) runAndCheckRoom(ctx context.Context, d Delivery) (last *Report) {
	var testing time.Duration
	defer func() { last.BilledMS += testing.Milliseconds() }()
	task, paid := d.Task(), w.room.About.Paid()
	mayTest := !paid || !task.NoRetest
	if mayTest && w.wasDown() {
		if err := w.retest(ctx, task, &testing); err != nil {
			return &Report{Failure: &Failure{Kind: providers.Broken, RoomDown: true, Message: err.Error()}}
		}
		mayTest = !paid
	}
	start := time.Now()
	last = w.run(ctx, d)
	lasted := time.Since(start)
	switch f := last.Failure; {
	case f == nil || last.Expired || !mayTest || !w.needsSmokeTest(f.Kind):
	case w.retest(ctx, task, &testing) != nil:
		f.Kind, f.RoomDown = providers.Broken, true
	case f.Kind == providers.Crashed && !paid:
		if w.outlast(ctx, task, lasted) != nil {
			f.Kind, f.RoomDown, f.Message = providers.Broken, true, f.Message+"; a program that only waits fails there too"
		}
	}
	return last
}

// needsSmokeTest reports whether a fault calls for a smoke test, to tell a broken room from
// a task that breaks rooms. In a paid room the test costs money, so only a crash gets one.
func (w *Worker) needsSmokeTest(kind providers.FaultKind) bool {
	return kind == providers.Crashed || kind == providers.Broken && !w.room.About.Paid()
}

func (w *Worker) wasDown() bool {
	w.health.Lock()
	defer w.health.Unlock()
	return w.health.err != nil
}

// retest returns the result of a smoke test that began after this call did, so that
// callers can share one. The caller that runs the test adds its bill to spent.
func (w *Worker) retest(ctx context.Context, task *Task, spent *time.Duration) error {
	asked := time.Now()
	w.health.Lock()
	defer w.health.Unlock()
	if w.health.checked.Before(asked) {
		start, engines := time.Now(), w.room.About.Engines
		if language := task.Needs.Language; w.room.About.Paid() && engines[language] != "" {
			engines = map[record.Language]record.Engine{language: engines[language]}
		}
		billed, err := w.room.Smoke(ctx, engines)
		if *spent += billed; ctx.Err() != nil {
			return ctx.Err()
		}
		if w.health.checked, w.health.err = start, nil; err != nil {
			w.health.err = fmt.Errorf("the room fails its smoke test: %w", err)
		}
	}
	return w.health.err
}

// outlast runs a program that only waits, for twice as long as a run that crashed had lasted.
// A smoke test is too brief to meet whatever is killing the room's sandboxes now and then.
func (w *Worker) outlast(ctx context.Context, task *Task, lasted time.Duration) error {
	const shortest = 2 * time.Second
	language := guest.Lookup(task.Needs.Language)
	if language == nil {
		language = guest.Find(func(l *guest.Language) bool { return w.room.About.Engines[l.Name] != "" })
	}
	if language == nil {
		return nil
	}
	wait := max(2*lasted, shortest)
	request, err := guest.Request(language.Name, fmt.Sprintf(language.Wait, wait.Milliseconds()), 2*wait)
	if err != nil {
		return err
	}
	limits := providers.Limits{MemoryBytes: task.Limits.MemoryBytes, OutputBytes: task.Limits.OutputBytes}
	_, err = w.room.Run(ctx, providers.Job{Request: request, Language: language.Name, Limits: limits})
	return err
}
