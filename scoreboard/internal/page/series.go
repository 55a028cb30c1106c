package page

import (
	"encoding/json"
	"regexp"

	"github.com/fanseal/fanseal/record"
)

// DetailsFolder is documented in package scoreboard.
const DetailsFolder = "fanseal-details"

// A file of details is named by its hash, so a browser's cache can never give one for another.
func detailsName(d record.Digest) string { return DetailsFolder + "/" + d.String() + ".js" }

var detailsPattern = regexp.MustCompile(`^` + DetailsFolder + `/[0-9a-f]{64}\.js$`)

// IsDetails is documented in package scoreboard.
func IsDetails(name string) bool { return detailsPattern.MatchString(name) }

// A fileSeries writes JSON values into files of about one size, and keeps only their hashes.
// Each file is a script that hands its values to assets/details.js, since a page on disk may not fetch.
type fileSeries struct {
	write     func(name string, content []byte) error
	fileBytes int
	digests   []record.Digest
	// open is the text of the next file, which has so many values.
	open   []byte
	values int
	// err is the first error, after which nothing is written.
	err error
}

// A place is the number of a file in its series, and of a value in that file.
type place [2]int32

func (s *fileSeries) add(value any) place {
	text, err := json.Marshal(value)
	if s.err == nil {
		s.err = err
	}
	at := place{int32(len(s.digests)), int32(s.values)}
	if s.values++; s.values == 1 {
		s.open = []byte("document.currentScript.details = [\n")
	}
	if s.open = append(append(s.open, text...), ",\n"...); len(s.open) >= s.fileBytes {
		s.flush()
	}
	return at
}

func (s *fileSeries) flush() {
	if s.values == 0 {
		return
	}
	s.open = append(s.open, "];\n"...)
	content := s.open
	digest := record.Sum(content)
	if s.digests, s.open, s.values = append(s.digests, digest), nil, 0; s.err == nil {
		s.err = s.write(detailsName(digest), content)
	}
}

// finish writes what is left, and returns the integrity of each file.
func (s *fileSeries) finish() []string {
	s.flush()
	hashes := make([]string, len(s.digests))
	for i, digest := range s.digests {
		hashes[i] = integrity(digest)
	}
	return hashes
}
