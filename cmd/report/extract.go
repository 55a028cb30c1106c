package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An extraction first learns which bytes go to which paths, and then writes
// the bytes as it meets them, since a bundle stores equal ones only once.
type extraction struct {
	bundle *bundle.Bundle
	dir    string
	// root is nil until there is something to write.
	root *os.Root
	// waiting holds the paths that are not written yet, by the digest of their content.
	waiting       map[record.Digest][]string
	files, trials int
}

// extract writes the output files of every trial, or of one, as DIR/TRIAL/PATH.
func (o *options) extract(ctx context.Context, b *bundle.Bundle, oneTrial bool) (err error) {
	const mostWaiting, mostNamed = 200_000, 10
	e := &extraction{bundle: b, dir: o.extractTo, waiting: map[record.Digest][]string{}}
	defer func() {
		if e.root != nil {
			err = errors.Join(err, e.root.Close())
		}
	}()
	unscored, written := 0, 0
	wanted := func(trial int) bool { return !oneTrial || trial == o.trial }
	err = scoreboard.Outputs(ctx, b, wanted, func(trial int, room string, files []record.File) error {
		if b.Plan.Mode == plan.ModeSweep && !b.Tally.Outcome(trial).Verdict.Scores() {
			if unscored++; unscored <= mostNamed {
				o.console.Noticef("trial %d %s, so its files are those of the first copy that succeeded, in %s", trial, unscoredWords[b.Tally.Outcome(trial).Verdict], room)
			}
		}
		for _, file := range files {
			e.waiting[file.Digest] = append(e.waiting[file.Digest], strconv.Itoa(trial)+"/"+file.Path)
		}
		if e.files, e.trials = e.files+len(files), e.trials+1; e.files-written < mostWaiting {
			return nil
		}
		written = e.files
		return e.writeWaiting(ctx)
	})
	if err != nil {
		return err
	}
	if e.files == 0 {
		return fmt.Errorf("there is nothing to extract: %s", o.whyNoOutputs(b, oneTrial))
	}
	if err := e.writeWaiting(ctx); err != nil {
		return err
	}
	if unscored > mostNamed {
		o.console.Noticef("so are those of %s that did not score", plain.Count(unscored-mostNamed, "more trial"))
	}
	o.console.Printf("extracted %s of %s into %s\n", plain.Count(e.files, "file"), plain.Count(e.trials, "trial"), e.dir)
	return nil
}

var unscoredWords = map[grade.Verdict]string{grade.Disagreed: "is a mismatch", grade.Failed: "failed", grade.Incomplete: "is incomplete"}

func (o *options) whyNoOutputs(b *bundle.Bundle, oneTrial bool) string {
	switch p := b.Plan; {
	case p.Task != nil && len(p.Task.Outputs) == 0:
		return "the task names no outputs"
	case p.Task == nil && len(p.Program.Template.Outputs) == 0:
		return `the sweep keeps no files; add a line such as outputs: ["*.npy"], and run it again`
	case oneTrial:
		return fmt.Sprintf("no run of trial %d succeeded and left a file that outputs names; see -show %[1]d", o.trial)
	}
	return "no run succeeded and left a file that outputs names"
}

var errAllWritten = errors.New("every file has been written")

func (e *extraction) writeWaiting(ctx context.Context) (err error) {
	if e.root == nil {
		if err := os.MkdirAll(e.dir, 0o755); err != nil {
			return err
		}
		if e.root, err = os.OpenRoot(e.dir); err != nil {
			return err
		}
	}
	err = e.bundle.Scan(ctx, nil, func(run *bundle.Run) error {
		if run.Answer == nil {
			return nil
		}
		for _, file := range run.Answer.Artifacts {
			if file.Apart() {
				continue
			}
			// The digest is computed here, since this scan may end before its lines are checked.
			digest := record.Sum([]byte(file.Content))
			for _, path := range e.waiting[digest] {
				if err := errors.Join(ctx.Err(), e.write(path, file.Content, digest)); err != nil {
					return fmt.Errorf("%s: %w", plain.Text(filepath.Join(e.dir, path)), err)
				}
			}
			if delete(e.waiting, digest); len(e.waiting) == 0 {
				return errAllWritten
			}
		}
		return nil
	})
	switch {
	case errors.Is(err, errAllWritten), err == nil && len(e.waiting) == 0:
		return nil
	case err == nil:
		return errors.New("an output's bytes are not in the bundle")
	}
	return err
}

const useAnotherFolder = "move it away, or extract into another folder (the files that came before it were written)"

// write makes one file, unless it is there already. The root keeps every link from leading outside, and this from being followed at all.
func (e *extraction) write(path string, content record.Bytes, digest record.Digest) error {
	path, err := filepath.Localize(path)
	if err != nil {
		return errors.New("the name is not one that a file in this folder can have")
	}
	folder := ""
	for name := range strings.SplitSeq(filepath.Dir(path), string(filepath.Separator)) {
		folder = filepath.Join(folder, name)
		if err := e.root.Mkdir(folder, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, err := e.root.Lstat(folder); err != nil || !info.IsDir() {
			return errors.Join(err, fmt.Errorf("%s is a link or a file, and not a folder; %s", plain.Text(folder), useAnotherFolder))
		}
	}
	if info, err := e.root.Lstat(path); err == nil {
		return e.checkSame(path, info, digest)
	}
	file, err := e.root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(string(content))
	if err = errors.Join(err, file.Close()); err != nil {
		// Half a file would be in the way of the next try.
		return errors.Join(err, e.root.Remove(path))
	}
	return nil
}

func (e *extraction) checkSame(path string, info fs.FileInfo, digest record.Digest) error {
	if !info.Mode().IsRegular() {
		return errors.New("a link, a folder or a device is there already; " + useAnotherFolder)
	}
	file, err := e.root.Open(path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	if err = errors.Join(err, file.Close()); err == nil && record.Digest(hash.Sum(nil)) != digest {
		return errors.New("a different file is there already; " + useAnotherFolder)
	}
	return err
}
