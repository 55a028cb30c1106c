package bundle

import (
	"context"
	"errors"
	"io"

	"github.com/fanseal/fanseal/record"
)

var errLastLine = errors.New("the last line that was checked has been read")

// reread reads the bundle's lines once more, and fails if they are not the ones that were checked.
func (b *Bundle) reread(ctx context.Context, check func(*rawLine), use func(*rawLine) error) error {
	files, err := b.source.files(ctx)
	if err != nil {
		return err
	}
	lines := b.source.lines(files)
	defer lines.close()
	changed := errors.New("the bundle changed while it was being read")
	var prev record.Digest
	err = inOrder(ctx, lines, func(raw *rawLine) {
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
		return errLastLine
	})
	switch {
	case err != nil && !errors.Is(err, errLastLine):
		return err
	case prev != b.Head:
		return &DamageError{File: files[len(files)-1], Err: changed}
	}
	return nil
}

// Scan reads the runs again, in the bundle's order. If wanted is not nil, only
// the runs of the trials it accepts are decoded; it is called concurrently.
func (b *Bundle) Scan(ctx context.Context, wanted func(trial int) bool, visit func(*Run) error) error {
	return b.reread(ctx, func(raw *rawLine) {
		if trial, ok := trialOf(raw.text); ok && (wanted == nil || wanted(trial)) {
			raw.line, raw.err = b.format.decodeLine(raw.text, false)
		}
	}, func(raw *rawLine) error {
		if run, ok := raw.line.(*runLine); ok {
			return visit(run.Run)
		}
		return nil
	})
}

// ByTrial reads the runs again, and calls emit for each wanted trial in plan
// order, even if it has no runs. A nil wanted accepts all. What keep returns is
// held in memory until the earlier trials are complete, so it should be small.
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
	return b.reread(ctx, func(*rawLine) {}, func(raw *rawLine) error {
		_, err := w.Write(append(raw.text, '\n'))
		return err
	})
}
