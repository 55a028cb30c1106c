package analysis

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// compareFiles returns the first output file in which two answers differ, or nil.
func compareFiles(a, b *record.Result) *Difference {
	byPath := [2]map[string]record.File{{}, {}}
	for i, result := range []*record.Result{a, b} {
		for _, file := range result.Artifacts {
			byPath[i][file.Path] = file
		}
	}
	for _, file := range slices.Concat(a.Artifacts, b.Artifacts) {
		x, inA := byPath[0][file.Path]
		y, inB := byPath[1][file.Path]
		d := &Difference{In: "the file " + human.Short(file.Path)}
		switch {
		case !inA || !inB:
			d.Sides[0].Lacks, d.Sides[1].Lacks = !inA, !inB
		case x.Digest == y.Digest && (!x.Digest.IsZero() || x.Content == y.Content):
			continue
		case x.Apart() || y.Apart():
			// Many trials may wait, so neither side's bytes are held until then.
			x.Content, y.Content = "", ""
			d.waiting = &bundle.Run{Answer: &record.Result{Artifacts: []record.File{x, y}}}
		default:
			d.locateInFiles(x, y)
		}
		return d
	}
	return nil
}

func (d *Difference) locateInFiles(a, b record.File) {
	contents := [2]string{string(a.Content), string(b.Content)}
	if IsText(a.Content) && IsText(b.Content) {
		d.locateInText(contents)
		return
	}
	const context = 8
	at := CommonPrefix(contents[0], contents[1])
	d.Offset = at
	for i, content := range contents {
		s := Side{Byte: "the end of the file", Before: strings.TrimLeft(fmt.Sprintf("% x ", content[max(at-context, 0):at]), " ")}
		if at < len(content) {
			s.At, s.After = fmt.Sprintf("%02x", content[at]), strings.TrimRight(fmt.Sprintf(" % x", content[at+1:min(at+1+context, len(content))]), " ")
			s.Byte = "0x" + s.At
		}
		d.Sides[i] = s
	}
}

// IsText tells a file that people can read from a binary one.
func IsText(content record.Bytes) bool {
	return utf8.ValidString(string(content)) && !strings.Contains(string(content), "\x00")
}

// Locate finishes the trials' differences in files whose bytes are stored with other runs.
// Call it once all their runs are added. It reads the bundle again if there are any.
func Locate(ctx context.Context, b *bundle.Bundle, trials ...*Trial) error {
	const mostBytes = 256 << 20
	var (
		batch []*Difference
		runs  []*bundle.Run
		bytes int64
	)
	counted := map[record.Digest]bool{}
	finish := func() error {
		if err := b.Fill(ctx, runs...); err != nil {
			return err
		}
		for _, d := range batch {
			files := d.waiting.Answer.Artifacts
			d.locateInFiles(files[0], files[1])
			d.waiting = nil
		}
		batch, runs, bytes, counted = nil, nil, 0, map[record.Digest]bool{}
		return nil
	}
	for _, t := range trials {
		at := slices.IndexFunc(t.Differences, func(d *Difference) bool { return d.waiting != nil })
		if at < 0 {
			continue
		}
		d := t.Differences[at]
		batch, runs = append(batch, d), append(runs, d.waiting)
		for _, file := range d.waiting.Answer.Artifacts {
			if !counted[file.Digest] {
				counted[file.Digest], bytes = true, bytes+file.Size
			}
		}
		if bytes >= mostBytes {
			if err := finish(); err != nil {
				return err
			}
		}
	}
	return finish()
}
