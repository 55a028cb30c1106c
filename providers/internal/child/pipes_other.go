//go:build !linux

package child

import (
	"io"
	"os"
)

func pipes() (io.Reader, io.Writer) { return os.Stdin, os.Stdout }
