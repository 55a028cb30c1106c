package plan

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/fanseal/fanseal/record"
)

// A FileTemplate is a file whose content is a list of parts.
type FileTemplate struct {
	// Path is empty for the place of the trial's candidate file, which is then written under its name.
	Path  string `json:"path"`
	Parts []Part `json:"parts"`

	// These are as in [record.File]. With a Digest, the parts hold no slot. Format 1 lacks them.
	Digest     record.Digest `json:"sha256,omitzero"`
	Size       int64         `json:"size,omitempty"`
	Executable bool          `json:"executable,omitempty"`
}

// Large reports whether the file is left out of each request, and given to a room once.
func (f *FileTemplate) Large() bool { return f.Size > MaxSourceBytes }

// AddFile stores a user's file, a large one in pieces. It returns the file for a
// [Stage], and for that stage's template, where requests know it by its digest.
func (s Sources) AddFile(name string, content []byte, executable bool) (Source, FileTemplate) {
	const pieceBytes = 4 << 20
	file := FileTemplate{Path: name, Digest: record.Sum(content), Size: int64(len(content)), Executable: executable}
	if file.Large() {
		for piece := range slices.Chunk(content, pieceBytes) {
			file.Parts = append(file.Parts, Part{Source: s.Add(piece)})
		}
	} else {
		s[file.Digest], file.Parts = record.Bytes(content), []Part{{Source: file.Digest}}
	}
	return Source{Name: name, Digest: file.Digest, Executable: executable, Large: file.Large()}, file
}

// CheckFiles reports whether each file that is known by its digest has the content that it claims.
// It needs the plan's Sources.
func (p *Plan) CheckFiles() error {
	var total int64
	for _, template := range p.templates() {
		for _, file := range template.Files {
			if file.Digest.IsZero() && file.Size == 0 && !file.Executable {
				continue
			}
			size := file.sourceBytes(p.Sources)
			if total += size; total > 2*MaxTotalSourceBytes {
				return fmt.Errorf("the files are larger than the limit of %d GiB", 2*MaxTotalSourceBytes>>30)
			}
			if file.Size != size || file.Digest != file.sum(p.Sources) {
				return fmt.Errorf("the file %.80q does not match its digest", file.Path)
			}
		}
	}
	return nil
}

func (f *FileTemplate) sourceBytes(sources Sources) (size int64) {
	for _, part := range f.Parts {
		size += int64(len(sources[part.Source]))
	}
	return size
}

// sum returns the digest of a file that is made of sources alone, and zero for any other.
func (f *FileTemplate) sum(sources Sources) record.Digest {
	hash := sha256.New()
	for _, part := range f.Parts {
		if part.Source.IsZero() || part.Slot != "" {
			return record.Digest{}
		}
		_, _ = io.WriteString(hash, string(sources[part.Source])) // a hash never fails
	}
	return record.Digest(hash.Sum(nil))
}
