package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/fanseal/fanseal/record"
)

// Read streams a bundle and checks all of it: the chain, every signature and
// digest, each run against its room and the plan, and the seal against the
// runs. A failed check is a [*DamageError].
//
// Two things are left to the caller: whether it trusts [Bundle.Key], and
// whether it needs [Bundle.Sealed].
//
// If visit is not nil it sees each run in order, with the bundle so far. What
// it sees is proved only once Read returns without error.
func Read(ctx context.Context, source Source, visit func(*Bundle, *Run)) (*Bundle, error) {
	r := reader{Bundle: &Bundle{source: source}, full: true, visit: visit}
	r.checkerRequests = new(paged[record.Digest])
	return r.read(ctx)
}

type reader struct {
	*Bundle
	// full recomputes each run. Without it the reader relies on the chain and
	// the checkpoints, which is enough for the harness that signed them.
	full     bool
	visit    func(*Bundle, *Run)
	segments int
}

func (r *reader) read(ctx context.Context) (*Bundle, error) {
	files, err := r.source.files(ctx)
	if err != nil {
		return nil, err
	}
	r.segments = len(files)
	next, stop := r.source.pull(ctx, files)
	defer stop()

	// Every other check rests on the plan, so it is read first, line by line.
	for r.Plan == nil || len(r.missing) > 0 {
		raw, err := next()
		if err != nil {
			return nil, err
		}
		if raw == nil {
			return nil, &DamageError{File: files[len(files)-1], Err: errors.New("the plan is cut short")}
		}
		if r.Plan == nil {
			if err := checkFormat(raw.text); err != nil {
				return nil, err
			}
		}
		r.check(raw)
		if err := r.use(raw); err != nil {
			return nil, err
		}
	}
	if err := inOrder(ctx, next, r.check, r.use); err != nil {
		return nil, err
	}
	if err := r.checkKeyFile(ctx); err != nil {
		return nil, err
	}
	return r.Bundle, nil
}

// checkFormat tells a later format from damage, before anything else is assumed of the first line.
func checkFormat(text []byte) error {
	var first struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(text, &first) == nil && first.Format > Format {
		return fmt.Errorf("this is format %d, and this version reads up to format %d: %w", first.Format, Format, ErrNewerFormat)
	}
	return nil
}

// check does all that needs only the plan.
func (r *reader) check(raw *rawLine) {
	raw.digest = record.Sum(raw.text)
	if raw.line, raw.err = decodeLine(raw.text, r.full); raw.err == nil {
		raw.err = r.checkLine(raw.line, raw.text)
	}
}

func (r *reader) checkLine(l line, text []byte) error {
	if first, ok := l.(*planLine); ok {
		if first.Key == nil || first.Format != Format {
			return errors.New("the plan names no key, or no format that ever existed")
		}
		return checkSignature(text, first.Sig, first.Key)
	}
	if r.Plan == nil {
		return errors.New("the bundle does not start with its plan")
	}
	if s, ok := l.(signedLine); ok {
		return checkSignature(text, s.signature(), r.Key)
	}
	run, ok := l.(*runLine)
	if !ok {
		return nil
	}
	if err := run.open(); err != nil {
		return err
	}
	if err := r.checkPlace(run.run); err != nil || !r.full {
		return err
	}
	if err := run.Envelope.Verify(r.Key); err != nil {
		return err
	}
	return run.checkDigests(r.Bundle)
}

// use does all that needs the lines before.
func (r *reader) use(raw *rawLine) error {
	if raw.err != nil {
		return raw.damage(raw.err)
	}
	h := raw.line.header()
	if h.Prev != r.Head {
		return raw.damage(fmt.Errorf("it does not follow line %d: that line was changed, or lines were dropped, added or moved here", raw.number-1))
	}
	if err := r.add(raw.line); err != nil {
		return raw.damage(err)
	}
	if raw.endsFile && h.Type != typeCheckpoint && h.Type != typeSeal {
		return raw.damage(errors.New("the file is cut short after this line: no checkpoint or seal ends it"))
	}
	r.Lines, r.Head = raw.number, raw.digest
	if run, ok := raw.line.(*runLine); ok && r.visit != nil {
		r.visit(r.Bundle, run.run)
	}
	return nil
}

func (r *reader) checkKeyFile(ctx context.Context) error {
	if r.source.store == nil {
		return nil
	}
	text, err := r.source.readAll(ctx, keyName, 4096)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Line ends may have been converted on the way, by git for one.
	if !bytes.Equal(bytes.ReplaceAll(text, []byte("\r"), nil), r.Key.PEM()) {
		return &DamageError{File: keyName, Err: errors.New("it is missing, or is not the key that signed the bundle")}
	}
	return nil
}
