package humaneval

import (
	"bytes"
	"compress/gzip"
	"io"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/suite"
)

const (
	// maxFileBytes bounds a suite or an entrant's samples, as stored and unpacked.
	maxFileBytes = 256 << 20
	// mostMistakes is how many of a file's bad lines are named.
	mostMistakes = 10
)

// eachLine visits the values of a JSON Lines file, which may be gzipped.
func eachLine(b *suite.Builder, path suite.Path, visit func(*input.Node) error) (all error) {
	file := input.Place{File: path.Shown}
	data, err := input.ReadFile(path.OnDisk, path.Shown, maxFileBytes)
	if err != nil {
		return path.By.Wrap(err)
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		if data, err = unpack(data); err != nil {
			return file.Errorf("it cannot be unpacked (%w); copy or compress it again", err)
		} else if len(data) > maxFileBytes {
			return file.Errorf("unpacked, it is over the limit of %s; split it, or drop the fields that are not read", input.FormatSize(maxFileBytes))
		}
	}
	text, err := input.Decode(path.Shown, data)
	if err != nil {
		return err
	}
	if text.Guessed > 0 {
		b.Noticef(input.Place{File: path.Shown, Line: text.Guessed}, "this is not UTF-8, so the file is read as Windows-1252; save it as UTF-8")
	}
	text.Content = input.ReplaceNonFinite(text.Content, "null") // as in a sample's "logprob": -Infinity
	lines, mistakes := 0, 0
	for line, err := range input.JSONLines(text) {
		if lines++; err == nil {
			err = visit(line)
		}
		if err != nil {
			if all, mistakes = input.Join(all, err), mistakes+1; mistakes == mostMistakes {
				break
			}
		}
	}
	if lines == 0 {
		return file.Errorf("it is empty; write a JSON object on each line")
	}
	return all
}

// unpack stops one byte past the limit.
func unpack(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, maxFileBytes+1))
}
