package bundle

import (
	"context"
	"errors"
	"io"

	"github.com/fanseal/fanseal/record"
)

// again reads the bundle's lines once more, and fails if they are not the ones that were checked.
func (b *Bundle) again(ctx context.Context, check func(*rawLine), use func(*rawLine) error) error {
	files, err := b.source.files(ctx)
	if err != nil {
		return err
	}
	next, stop := b.source.pull(ctx, files)
	defer stop()
	changed := errors.New("the bundle changed while it was being read")
	var prev record.Digest
	err = inOrder(ctx, next, func(raw *rawLine) {
		raw.digest = record.Sum(raw.text)
		check(raw)
	}, func(raw *rawLine) error {
		if raw.err != nil || !linksTo(raw.text, prev) {
			return raw.damage(changed)
		}
		prev = raw.digest
		if err := use(raw); err != nil || raw.number < b.Lines {
			return err
		}
		// A running batch may have grown since; its new lines were not checked.
		return errStopped
	})
	switch {
	case err != nil && !errors.Is(err, errStopped):
		return err
	case prev != b.Head:
		return &DamageError{File: files[len(files)-1], Err: changed}
	}
	return nil
}

// Scan reads the runs again, in the bundle's order. If wanted is not nil, only
// the runs of the trials it accepts are decoded; it is called concurrently.
func (b *Bundle) Scan(ctx context.Context, wanted func(trial int) bool, visit func(*Run) error) error {
	return b.again(ctx, func(raw *rawLine) {
		if trial, ok := trialOf(raw.text); !ok || wanted != nil && !wanted(trial) {
			return
		}
		if raw.line, raw.err = decodeLine(raw.text, false); raw.err != nil {
			return
		}
		if run, ok := raw.line.(*runLine); ok {
			raw.err = run.open()
		}
	}, func(raw *rawLine) error {
		if run, ok := raw.line.(*runLine); ok {
			return visit(run.run)
		}
		return nil
	})
}

// ByTrial reads the runs again and emits each wanted trial in plan order, those
// without runs too. A nil wanted accepts all. Runs wait in memory for the trials
// before theirs, so keep should return only what emit needs.
func ByTrial[T any](ctx context.Context, b *Bundle, wanted func(trial int) bool, keep func(*Run) T, emit func(trial int, runs []T) error) error {
	waiting, next := map[int][]T{}, 0
	drain := func() error {
		for ; next < b.Trials(); next++ {
			if wanted != nil && !wanted(next) {
				continue
			}
			runs := waiting[next]
			if len(runs) < b.RunsOf(next) {
				return nil
			}
			delete(waiting, next)
			if err := emit(next, runs); err != nil {
				return err
			}
		}
		return nil
	}
	err := b.Scan(ctx, wanted, func(run *Run) error {
		waiting[run.Trial] = append(waiting[run.Trial], keep(run))
		return drain()
	})
	if err != nil {
		return err
	}
	return drain()
}

// Export writes the bundle as one JSON Lines text, which [InFile] reads, plain or gzipped.
func (b *Bundle) Export(ctx context.Context, w io.Writer) error {
	return b.again(ctx, func(*rawLine) {}, func(raw *rawLine) error {
		_, err := w.Write(append(raw.text, '\n'))
		return err
	})
}
