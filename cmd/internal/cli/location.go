package cli

import (
	"path/filepath"
	"strings"
)

// FromAnywhere names a bundle so that a printed command finds it from any folder.
func FromAnywhere(location string) string {
	if absolute, err := filepath.Abs(location); err == nil && !strings.Contains(location, "://") {
		return absolute
	}
	return location
}
