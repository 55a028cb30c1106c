// Package problems picks a suite's problems by name, for a sweep's include and exclude and for a gate's known differences.
package problems

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match reports whether a pattern matches a problem's name, or a folder of it.
func Match(pattern, name string) bool {
	// Most patterns are plain names, and each is tried on every problem.
	if !strings.ContainsAny(pattern, `*?[{\`) {
		rest, found := strings.CutPrefix(name, strings.TrimSuffix(pattern, "/"))
		return found && (rest == "" || rest[0] == '/')
	}
	return pattern == name || doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}
