package glob

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

var (
	// A sweep's patterns have no {a,b} and no [!a], so those characters stand for themselves.
	literals = strings.NewReplacer("{", `\{`, "}", `\}`, "[!", `[\!`)
	stars    = regexp.MustCompile(`\*+`)
	class    = regexp.MustCompile(`\[[^]]+]`)
	// overSlash is a range that includes "/", which lies between "." and "0".
	overSlash = regexp.MustCompile(`([\x00-.])-([^\x00-/])`)
)

// compile translates a pattern for doublestar. It also returns each of the
// pattern's prefixes, which match the folders on the way to the files.
func compile(pattern string) (files string, folders []string) {
	prefix := ""
	for name := range strings.SplitSeq(pattern, "/") {
		if prefix != "" {
			folders = append(folders, files)
		}
		if _, err := path.Match(name, ""); err != nil {
			name = "\x00" // A class that holds a slash matches no name.
		} else if name != "**" {
			name = literals.Replace(class.ReplaceAllStringFunc(stars.ReplaceAllString(name, "*"), withoutSlash))
		}
		if files = prefix + name; name == "**" {
			files += "/*"
			folders = append(folders, files)
		}
		prefix += name + "/"
	}
	return files, folders
}

// withoutSlash keeps a class from matching the slash between two names.
func withoutSlash(class string) string {
	if strings.HasPrefix(class, "[^") {
		return strings.TrimSuffix(class, "]") + "/]"
	}
	return overSlash.ReplaceAllString(class, "$1-.0-$2")
}

// matches reports whether a path matches one of the patterns. Each name that
// starts with a dot must be asked for by a dot in the pattern.
func matches(rest string, patterns ...string) bool {
	hidden := strings.Count("/"+rest, "/.")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return strings.Count("/"+pattern, "/.") == hidden && doublestar.MatchUnvalidated(pattern, rest)
	})
}
