package boot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

const (
	// LargeFolder is where a host mounts [providers.Job.LargeFiles], read-only.
	LargeFolder = "/.fanseal-files"
	// maxUploadBytes bounds the large files of a sandbox that mounts none, since they must arrive within its budgeted life.
	maxUploadBytes = 256 << 20
	// PieceBytes is how much of a large file is uploaded, and so held in memory, at once.
	PieceBytes = 8 << 20
)

// LargeBytes returns the size of a job's large files together.
func LargeBytes(job providers.Job) (total int64) {
	for _, file := range job.Request.Files {
		if file.Apart() {
			total += file.Size
		}
	}
	return total
}

// RefusesUpload says why large files of this size cannot be uploaded to each sandbox, or returns "".
func RefusesUpload(size int64) string {
	if size <= maxUploadBytes {
		return ""
	}
	return fmt.Sprintf("its large files are over %d MiB, the most that is uploaded to each sandbox: put them in the image, or use a docker or bubblewrap room", maxUploadBytes>>20)
}

// Upload sends a job's large files to a sandbox that mounts none. put writes a new file in /tmp.
// A kept sandbox is sent them for its first job only.
func (l *Launch) Upload(job providers.Job, put func(path string, content []byte) error) error {
	if LargeBytes(job) == 0 || l.keeper != nil && l.keeper.runs > 1 {
		return nil
	}
	assembly := &script{text: []byte(runnerSh)}
	for _, file := range job.Request.Files {
		if !file.Apart() {
			continue
		}
		source, err := os.OpenInRoot(job.LargeFiles, file.Path)
		if err != nil {
			return err
		}
		_, pieces := l.uploaded(file)
		for n := int64(0); n < int64(len(pieces)) && err == nil; n++ {
			content := make([]byte, min(PieceBytes, file.Size-n*PieceBytes))
			if _, err = io.ReadFull(source, content); err == nil {
				err = put(pieces[n], content)
			}
		}
		if err = errors.Join(err, source.Close()); err != nil {
			return fmt.Errorf("uploading %.80q: %w", file.Path, err)
		}
		l.assemble(assembly, file)
	}
	if l.keeper != nil {
		// The keeper must see the files whole before any program does, to tell whether one changes them.
		return put("/tmp/."+l.token+"-assemble", assembly.text)
	}
	return nil
}

// uploaded returns the paths in the sandbox of a large file, and of its pieces.
func (l *Launch) uploaded(file record.File) (whole string, pieces []string) {
	whole = fmt.Sprintf("/tmp/.%s-%.12x", l.token, sha256.Sum256([]byte(file.Path)))
	for at := int64(0); at < file.Size; at += PieceBytes {
		pieces = append(pieces, fmt.Sprintf("%s-%d", whole, len(pieces)))
	}
	return whole, pieces
}

func (l *Launch) assemble(s *script, file record.File) {
	whole, pieces := l.uploaded(file)
	mode := "444"
	if file.Executable {
		mode = "555"
	}
	s.call("assemble", append([]string{whole, mode}, pieces...)...)
}

// linkLarge shows a large file in the work folder. It is a link in every room, and so never an output.
func (l *Launch) linkLarge(s *script, file record.File) {
	target := LargeFolder + "/" + file.Path
	if !l.options.Mounted {
		if target, _ = l.uploaded(file); l.keeper == nil {
			l.assemble(s, file)
		}
	}
	s.call("show", target, "./"+file.Path)
}
