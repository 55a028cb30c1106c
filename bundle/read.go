package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
)

// Read streams a bundle and checks all of it: the chain, every signature and
// digest, each run against its room and the plan, and the seal against the
// runs. A failed check is a [*DamageError].
//
// The caller must still decide whether it trusts [Bundle.Key], and whether it needs [Bundle.Sealed].
//
// If visit is not nil it is called for each run in order, with the bundle so far.
// Those runs are verified only once Read has returned without error.
func Read(ctx context.Context, source Source, visit func(*Bundle, *Run)) (*Bundle, error) {
	r := reader{Bundle: &Bundle{source: source}, visit: visit}
	return r.read(ctx)
}

type reader struct {
	*Bundle
	// trusted skips each run's signature and digests. The harness that signed
	// the checkpoints can rely on them, and on the chain.
	trusted  bool
	visit    func(*Bundle, *Run)
	segments int
	// unsigned counts the bytes of bookkeeping since the last checkpoint.
	unsigned int
}

func (r *reader) read(ctx context.Context) (*Bundle, error) {
	files, err := r.source.files(ctx)
	if err != nil {
		return nil, err
	}
	r.segments = len(files)
	lines := r.source.lines(files)
	defer lines.close()

	// Every other check rests on the plan, so it is read first, line by line.
	for r.Plan == nil || len(r.missing) > 0 {
		raw, err := lines.next(ctx)
		if err != nil {
			return nil, err
		}
		if raw == nil {
			return nil, &DamageError{File: files[len(files)-1], Err: errors.New("the plan is cut short")}
		}
		if r.Plan == nil {
			if r.format, err = formatOf(raw.text); err != nil {
				return nil, err
			}
		}
		r.check(raw)
		if err := r.use(raw); err != nil {
			return nil, err
		}
	}
	if err := inOrder(ctx, lines, r.check, r.use); err != nil {
		return nil, err
	}
	if err := r.checkKeyFile(ctx); err != nil {
		return nil, err
	}
	return r.Bundle, nil
}

// check applies the rules that need only the plan. It runs on many lines at once.
func (r *reader) check(raw *rawLine) {
	raw.digest = record.Sum(raw.text)
	if raw.err = checkShape(raw.text); raw.err != nil {
		return
	}
	if raw.line, raw.err = r.format.decodeLine(raw.text, !r.trusted && !raw.long()); raw.err == nil {
		raw.err = r.checkLine(raw.line, raw.text)
	}
}

func (r *reader) checkLine(l line, text []byte) error {
	if first, ok := l.(*planLine); ok {
		return checkSignature(text, first.Sig, first.Key)
	}
	if r.Plan == nil {
		return errors.New("the bundle does not start with its plan")
	}
	switch l := l.(type) {
	case signedLine:
		return checkSignature(text, l.signature(), r.Key)
	case *runLine:
		if !r.trusted {
			if err := l.Envelope.Verify(r.Key); err != nil {
				// A run that is out of place is the more useful thing to hear of.
				return cmp.Or(r.checkPlace(l.Run), err)
			}
		}
		return l.check(r.Bundle, r.trusted)
	}
	return nil
}

// use applies the rules that need the lines before. It runs on each line in turn.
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
	if err := r.countUnsigned(raw); err != nil {
		return raw.damage(err)
	}
	if raw.endsFile && h.Type != typeCheckpoint && h.Type != typeSeal {
		return raw.damage(errors.New("the file is cut short after this line: no checkpoint or seal ends it"))
	}
	// Encoding a line again takes several times its size, so a long one must first pass every other rule.
	if raw.long() && !r.trusted {
		if _, err := r.format.decodeLine(raw.text, true); err != nil {
			return raw.damage(err)
		}
	}
	if r.Lines, r.Head = raw.number, raw.digest; fixesTrials(h.Type) {
		r.bases = append(r.bases, raw.digest)
	}
	if run, ok := raw.line.(*runLine); ok && r.visit != nil {
		r.visit(r.Bundle, run.Run)
	}
	return nil
}

// countUnsigned bounds the bookkeeping that nobody has signed yet.
func (r *reader) countUnsigned(raw *rawLine) error {
	switch kind := raw.line.header().Type; {
	case kind == typeCheckpoint:
		r.unsigned = 0
	case lineLimit(kind) == maxBookkeepingBytes:
		if r.unsigned += len(raw.text); r.unsigned > maxUnsignedBytes {
			return fmt.Errorf("no checkpoint follows within the limit of %s", input.FormatSize(maxUnsignedBytes))
		}
	}
	return nil
}

func (r *reader) checkKeyFile(ctx context.Context) error {
	if r.source.store == nil {
		return nil
	}
	var text []byte
	file, err := r.source.open(ctx, keyName)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(file, 4096))
		err = errors.Join(err, file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A tool such as git may have converted the line ends.
	if !bytes.Equal(bytes.ReplaceAll(text, []byte("\r"), nil), r.Key.PEM()) {
		return &DamageError{File: keyName, Err: errors.New("it is missing, or is not the key that signed the bundle")}
	}
	return nil
}
