package taskfiles

import (
	"archive/tar"
	"bytes"
	"io/fs"
)

// Archive returns a tar file with no times or owners.
func Archive(files []File) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		header, body := &tar.Header{Name: f.Name, Mode: int64(f.Mode.Perm())}, []byte(nil)
		switch f.Mode.Type() {
		case fs.ModeDir:
			header.Typeflag, header.Name = tar.TypeDir, f.Name+"/"
		case fs.ModeSymlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, string(f.Content)
		default:
			header.Size, body = int64(len(f.Content)), f.Content
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(body); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
