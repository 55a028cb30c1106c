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
	span     = regexp.MustCompile(`(?s).-.`)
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
			name = literals.Replace(class.ReplaceAllStringFunc(stars.ReplaceAllString(name, "*"), compileClass))
		}
		if files = prefix + name; name == "**" {
			files += "/*"
			folders = append(folders, files)
		}
		prefix += name + "/"
	}
	return files, folders
}

// compileClass keeps a class from matching the slash between two names, or the
// start of a range that runs backwards.
func compileClass(class string) string {
	if strings.HasPrefix(class, "[^") {
		class = strings.TrimSuffix(class, "]") + "/]"
	}
	return span.ReplaceAllStringFunc(class, func(text string) string {
		switch ends := []rune(text); {
		case ends[0] > ends[2]:
			return "\x00"
		case ends[0] < '/' && ends[2] > '/':
			return strings.Replace(text, "-", "-.0-", 1)
		}
		return text
	})
}

// matches reports whether a path matches one of the patterns. Each name that
// starts with a dot must be asked for by a dot in the pattern.
func matches(rest string, patterns ...string) bool {
	hidden := strings.Count("/"+rest, "/.")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return strings.Count("/"+pattern, "/.") == hidden && doublestar.MatchUnvalidated(pattern, rest)
	})
}
