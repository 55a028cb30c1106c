package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// eachRequest visits the digest of every request that a plan fixes. A checker's
// is taken with an empty submission slot, which pins its code and its files.
func eachRequest(p *plan.Plan, visit func(trial int, stage record.Stage, digest record.Digest) error) error {
	_, planned := p.ControlTrials() // later rounds follow from the results
	for trial := range planned {
		for _, stage := range p.Stages() {
			for call := range p.Calls(trial, stage) {
				request, err := p.Request(trial, stage, call, "")
				if err == nil {
					err = visit(trial, stage, request.Digest())
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// WriteDigests lists a plan's request digests, one a line, as -expect reads them.
func WriteDigests(w io.Writer, p *plan.Plan) error {
	out := bufio.NewWriter(w)
	err := eachRequest(p, func(_ int, _ record.Stage, digest record.Digest) error {
		_, err := fmt.Fprintln(out, digest)
		return err
	})
	return cmp.Or(err, out.Flush())
}

// An expectation is a file of request digests, in any order.
type expectation struct {
	file string
	// lines maps each digest to its line in the file, or to 0 once it is found in the plan.
	lines map[record.Digest]int
}

const (
	// maxExpectBytes is enough for both stages of the largest plan.
	maxExpectBytes = 2 << 30
	// maxRemarkBytes bounds the lines that hold no digest.
	maxRemarkBytes = 16 << 20
)

func loadExpectation(ctx context.Context, path string) (expectation, error) {
	e := expectation{file: path, lines: map[record.Digest]int{}}
	err := input.ReadStream(ctx, path, maxExpectBytes, func(text io.Reader) error {
		return e.read(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	})
	return e, err
}

func (e expectation) read(text io.Reader) error {
	const fix = "name a sweep that ends in .yaml or .json, or make the file with enqueue SWEEP -dry-run -digests"
	scanner := bufio.NewScanner(text)
	for number, remarks := 1, 0; scanner.Scan(); number++ {
		line, _, _ := strings.Cut(scanner.Text(), "#")
		var digest record.Digest
		if err := digest.UnmarshalText([]byte(strings.TrimSpace(line))); err != nil {
			return fmt.Errorf("%s:%d: %w; %s", e.file, number, err, fix)
		}
		if !digest.IsZero() {
			e.lines[digest] = number
		} else if remarks += len(scanner.Bytes()) + 1; remarks > maxRemarkBytes {
			return fmt.Errorf("%s:%d: comments and empty lines are over the limit of %s; %s", e.file, number, input.FormatSize(maxRemarkBytes), fix)
		}
	}
	if err := scanner.Err(); err != nil {
		return fmt.Errorf("%s: %w; %s", e.file, err, fix)
	}
	if len(e.lines) == 0 {
		return fmt.Errorf("%s lists no digests; %s", e.file, fix)
	}
	return nil
}

// check reports whether a bundle's requests are exactly those expected. Its runs have been checked against its plan already.
func (e expectation) check(b *bundle.Bundle, location string) error {
	if b.Plan.IsDriven() {
		return errors.New("-expect: an outside program chose this study's candidates, so no list gives its requests; name the sweep itself, with -drive")
	}
	err := e.compare(b.Plan)
	if err != nil && b.Format() == 1 {
		return fmt.Errorf("%w\nthe bundle is of format 1, whose requests differ from a new batch's; make its digests with: %s",
			err, CommandLine("enqueue", "SWEEP", "-dry-run", "-digests", "-bundle", location))
	}
	return err
}

func (e expectation) compare(p *plan.Plan) error {
	err := eachRequest(p, func(trial int, stage record.Stage, digest record.Digest) error {
		if _, listed := e.lines[digest]; !listed {
			return fmt.Errorf("the %s of trial %d, request %s, is not listed in %s", stage, trial, digest.Short(), e.file)
		}
		e.lines[digest] = 0
		return nil
	})
	if err != nil {
		return err
	}
	for _, line := range slices.Sorted(maps.Values(e.lines)) {
		if line != 0 {
			return fmt.Errorf("%s:%d: the bundle has no such request; it ran another program, or other parameters", e.file, line)
		}
	}
	return nil
}
