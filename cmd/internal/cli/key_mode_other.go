//go:build !unix

package cli

import "io/fs"

// othersCanRead is false where a file's mode does not tell.
func othersCanRead(fs.FileInfo, int) bool { return false }
