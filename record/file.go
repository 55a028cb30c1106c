package record

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A File is a path inside the work folder, with forward slashes, and its content.
type File struct {
	Path    string `json:"path"`
	Content Bytes  `json:"content"`

	// Digest and Size, if set, stand for the content in every digest, so that the
	// content can travel apart; see [File.Apart]. Format 1 lacks these three fields.
	Digest     Digest `json:"sha256,omitzero"`
	Size       int64  `json:"size,omitempty"`
	Executable bool   `json:"executable,omitempty"`
}

// HashedFile returns a file that is known by its digest, as each of a run's outputs is.
func HashedFile(path string, content []byte) File {
	return File{Path: path, Content: Bytes(content), Digest: Sum(content), Size: int64(len(content))}
}

// Apart reports whether the file's content is left out. That is so for a large
// file in a request, and for an output whose bytes a bundle holds already.
func (f *File) Apart() bool { return f.Size > 0 && f.Content == "" }

// consistent reports whether a digest of the file would cover all of it.
func (f *File) consistent() bool {
	if f.Digest.IsZero() {
		return f.Size == 0 && !f.Executable
	}
	return f.Apart() || f.Size == int64(len(f.Content)) && f.Digest == Sum([]byte(f.Content))
}

func (f *fields) files(name, prefix string, files []File) {
	f.count(name, len(files))
	for _, file := range files {
		f.text(prefix+"_path", file.Path)
		if file.Digest.IsZero() {
			f.text(prefix+"_content", string(file.Content))
			continue
		}
		f.text(prefix+"_sha256", file.Digest.String())
		f.number(prefix+"_size", file.Size)
		f.flag(prefix+"_executable", file.Executable)
	}
}

// MaxOutputFiles is how many files one run may keep. A run that has more is over its output limit.
const MaxOutputFiles = 1000

// Keeps reports whether a file that the program leaves at this path is one of its outputs.
//
// In a pattern * stands for any part of one name, and ** for any number of folders. Every other
// character stands for itself. A pattern that matches a folder matches all that is in it.
func (r *Request) Keeps(file string) bool {
	const longest = 255
	if top, _, _ := strings.Cut(file, "/"); top == ".fanseal" || file == "." || !fs.ValidPath(file) || len(file) > longest || unportable.MatchString(file) {
		return false
	}
	return slices.ContainsFunc(r.Outputs, func(pattern string) bool {
		return doublestar.MatchUnvalidated(onlyStars.Replace(pattern)+"/**/*", file+"/-")
	})
}

var (
	// A backslash parts names on Windows.
	unportable = regexp.MustCompile(`[\\\pC]`)
	onlyStars  = strings.NewReplacer(`\`, `\\`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)
)

// checkOutputs checks the files of a run that was asked for outputs. Only a success has any.
func (r *Result) checkOutputs(req *Request) error {
	if len(r.Artifacts) > MaxOutputFiles || len(r.Artifacts) > 0 && r.Ending() != EndOK {
		return errors.New("the run has more output files than it may keep")
	}
	kept := map[string]bool{}
	for i, file := range r.Artifacts {
		if !req.Keeps(file.Path) || i > 0 && file.Path <= r.Artifacts[i-1].Path {
			return fmt.Errorf("the file %.80q was not asked for, or is out of order", file.Path)
		}
		if file.Digest.IsZero() || file.Executable || !file.consistent() {
			return fmt.Errorf("the file %.80q does not match its digest", file.Path)
		}
		for folder := path.Dir(file.Path); folder != "."; folder = path.Dir(folder) {
			if kept[folder] {
				return fmt.Errorf("%.80q is both a file and a folder", folder)
			}
		}
		kept[file.Path] = true
	}
	return nil
}
