package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

const maxAskBytes = input.MaxDocumentBytes

var errLongAsk = fmt.Errorf("the line is longer than the limit of %s; ask for fewer candidates at a time", input.FormatSize(maxAskBytes))

// A driver passes an outside program's lines to the harness, and the answers back.
type driver struct {
	sweep *sweep.Sweep
	job   *cli.Job
	asks  chan pool.Ask
	// keepOpen is set once the program has asked that the end of its lines should not seal the bundle.
	keepOpen bool
}

type answer struct {
	OK         bool              `json:"ok"`
	Error      string            `json:"error,omitempty"`
	Round      *int              `json:"round,omitempty"`
	Candidates []json.RawMessage `json:"candidates,omitzero"`
}

// serve answers each line of in. At its end it lets the batch finish. After an error the batch must pause.
func (d *driver) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	for lines := bufio.NewReaderSize(in, 64<<10); ; {
		line, err := readLine(lines)
		switch {
		case errors.Is(err, io.EOF) && !d.keepOpen:
			close(d.asks)
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("stdin has ended, and the study was to stay open")
		case err != nil && !errors.Is(err, errLongAsk):
			return fmt.Errorf("reading stdin: %w", err)
		case err == nil && len(line) == 0:
			continue
		}
		var a answer
		if err == nil {
			a, err = d.answer(ctx, line)
		}
		if errors.Is(err, context.Canceled) {
			return nil
		}
		if a.OK = err == nil; !a.OK {
			a.Error = err.Error()
		}
		text, err := json.Marshal(a)
		if err == nil {
			_, err = out.Write(append(plain.AppendJSON(nil, text), '\n'))
		}
		if err != nil {
			// The program has died, so the end of its lines will not mean that it has finished.
			return fmt.Errorf("the driving program no longer reads its answers: %w", err)
		}
	}
}

// readLine returns the next line, trimmed. It passes over one that is too long.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for more := true; more; {
		var part []byte
		if part, more, err = in.ReadLine(); err != nil {
			return nil, err
		}
		line = append(line, part[:min(len(part), maxAskBytes+1-len(line))]...)
	}
	if len(line) > maxAskBytes {
		return nil, errLongAsk
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf"))), nil
}

func (d *driver) answer(ctx context.Context, line []byte) (answer, error) {
	var setting map[string]*bool
	if json.Unmarshal(line, &setting) == nil && len(setting) == 1 && setting["seal"] != nil {
		d.keepOpen = !*setting["seal"]
		_, err := d.ask(ctx, nil) // so the answer tells when the study is ready
		return answer{}, err
	}
	candidates, err := d.sweep.ReadAsk(line)
	if err != nil {
		return answer{}, err
	}
	return d.ask(ctx, candidates)
}

func (d *driver) ask(ctx context.Context, candidates []plan.Params) (answer, error) {
	var a answer
	done := make(chan error, 1)
	ask := pool.Ask{Candidates: candidates, Answer: func(b *bundle.Bundle, err error) {
		if err == nil {
			a, err = d.answerFrom(b, candidates)
		}
		done <- err
	}}
	select {
	case d.asks <- ask:
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return a, err
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
}

// answerFrom gives the round of the newest candidate, so that a line gets the same round after a resume.
func (d *driver) answerFrom(b *bundle.Bundle, candidates []plan.Params) (a answer, err error) {
	numbers := make([]int, len(candidates))
	for i, params := range candidates {
		numbers[i] = b.Plan.Find(params)
		a.Round = new(max(*cmp.Or(a.Round, new(0)), b.Plan.Reach(numbers[i]).Round))
	}
	a.Candidates, err = d.job.Scores.Candidates(numbers)
	return a, err
}
