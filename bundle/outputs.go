package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/fanseal/fanseal/record"
)

// An output's bytes are stored in the first run line that has them. Later lines leave them apart.

// An outputID names an output's bytes. The size is part of it, since limits rely on the stated size.
type outputID struct {
	digest record.Digest
	size   int64
}

func idOf(file *record.File) outputID { return outputID{file.Digest, file.Size} }

// outputsOf returns a run's outputs. A session's files are not among them.
func outputsOf(run *Run) []record.File {
	if run.Answer == nil || !run.Session.IsZero() || len(run.Answer.Artifacts) == 0 || run.Answer.Artifacts[0].Digest.IsZero() {
		return nil
	}
	return run.Answer.Artifacts
}

// firstStored returns, for each of a run's outputs, whether this run is the one to hold its bytes.
func (b *Bundle) firstStored(files []record.File) []bool {
	first, here := make([]bool, len(files)), map[outputID]bool{}
	for i := range files {
		id := idOf(&files[i])
		first[i], here[id] = id.size > 0 && !b.outputs[id] && !here[id], true
	}
	return first
}

// checkStoredOnce checks that a run holds the bytes of its new outputs, and of no others.
func (b *Bundle) checkStoredOnce(run *Run) error {
	files := outputsOf(run)
	for i, first := range b.firstStored(files) {
		if first != (files[i].Content != "") {
			return fmt.Errorf("the bytes of the output %.80q are missing, or are stored twice", files[i].Path)
		}
	}
	return nil
}

// withoutRepeats returns the run as it is stored.
func (b *Bundle) withoutRepeats(run *Run) *Run {
	files := slices.Clone(outputsOf(run))
	if files == nil {
		return run
	}
	for i, first := range b.firstStored(files) {
		if !first {
			files[i].Content = ""
		}
	}
	stored, answer := *run, *run.Answer
	stored.Answer, answer.Artifacts = &answer, files
	return &stored
}

// An outputCache keeps outputs that other trials had stored, since the same few tend to recur.
type outputCache struct {
	mu      sync.Mutex
	content map[outputID]record.Bytes
	bytes   int64
}

const outputCacheBytes = 64 << 20

var errFilled = errors.New("every output has been found")

// Fill gives the runs the bytes of the outputs that they leave apart. Unless one of
// them has those bytes, it reads the bundle again, so pass many runs in one call.
func (b *Bundle) Fill(ctx context.Context, runs ...*Run) error {
	cache := b.outputCache
	cache.mu.Lock()
	defer cache.mu.Unlock()
	lacking := map[outputID][]*record.File{}
	eachOutput(runs, func(file *record.File) {
		if file.Apart() {
			if file.Content = cache.content[idOf(file)]; file.Apart() {
				lacking[idOf(file)] = append(lacking[idOf(file)], file)
			}
		}
	})
	supply := func(file *record.File) (wanted bool) {
		if wanted = !file.Apart() && lacking[idOf(file)] != nil; wanted {
			for _, other := range lacking[idOf(file)] {
				other.Content = file.Content
			}
			delete(lacking, idOf(file))
		}
		return wanted
	}
	if eachOutput(runs, func(file *record.File) { supply(file) }); len(lacking) == 0 {
		return nil
	}
	err := b.Scan(ctx, nil, func(run *Run) error {
		eachOutput([]*Run{run}, func(file *record.File) {
			// The chain is checked only at its end, which this scan may not reach.
			if lacking[idOf(file)] != nil && record.Sum([]byte(file.Content)) == file.Digest && supply(file) {
				cache.add(file)
			}
		})
		if len(lacking) == 0 {
			return errFilled
		}
		return nil
	})
	switch {
	case errors.Is(err, errFilled):
		return nil
	case err == nil:
		return errors.New("an output is not in the bundle")
	}
	return err
}

func eachOutput(runs []*Run, visit func(*record.File)) {
	for _, run := range runs {
		files := outputsOf(run)
		for i := range files {
			visit(&files[i])
		}
	}
}

func (c *outputCache) add(file *record.File) {
	if c.bytes += file.Size; c.content == nil || c.bytes > outputCacheBytes {
		c.content, c.bytes = map[outputID]record.Bytes{}, file.Size
	}
	c.content[idOf(file)] = file.Content
}
