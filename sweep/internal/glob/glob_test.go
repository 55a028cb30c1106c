package glob_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/sweep/internal/glob"
)

func TestFind(t *testing.T) {
	files := inputtest.Files{}
	for _, name := range strings.Fields("b.js a.js B.js.txt .h.js [x].js d/a.js d/.env d/.DS_Store d/e/f.js d/__pycache__/a.pyc d-2/a.js .git/a.js") {
		files["odd [name]/"+name] = ""
	}
	folder := glob.Locate(inputtest.Write(t, files), "odd [name]")
	for _, c := range []struct {
		pattern string
		deep    bool
		want    string
	}{
		{"*.js", false, ".|[x].js .|a.js .|b.js"},
		{"[a-b].js", false, ".|a.js .|b.js"},
		{".*.js", false, ".|.h.js"},
		{"[x].js", false, ".|[x].js"},
		{"./d/../a.js", false, ".|a.js"},
		{`d\*.js`, false, "d|a.js"},
		{"*/a.js", false, ".|d-2/a.js .|d/a.js"},
		{"**/**/a.js", false, ".|a.js .|d-2/a.js .|d/a.js"},
		{"d/**", false, "d|a.js d|e/f.js"},
		{"d/*", false, "d|a.js"},
		{"d/*", true, "d|a.js d|e/f.js"},
		{"d/", false, "d|.env d|a.js d|e/f.js"},
	} {
		matches, err := (&glob.Finder{Folder: folder}).Find(c.pattern, c.deep)
		var got []string
		for _, match := range matches {
			got = append(got, match.Base+"|"+match.Rest)
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s gave %s, %v; want %s", c.pattern, got, err, c.want)
		}
	}
	for pattern, want := range map[string]string{
		"*.JS": "matches no file", "dd/*.js": `did you mean "d"?`, "[a.js": "close each [", "a.sj": `did you mean "a.js"?`,
	} {
		_, err := (&glob.Finder{Folder: folder}).Find(pattern, false)
		inputtest.WantError(t, err, want)
	}
}

// doublestar would read each of these patterns in another way.
func TestOnlyStarsQuestionMarksAndClassesAreSpecial(t *testing.T) {
	files := inputtest.Files{}
	for _, name := range strings.Fields("a b ! {a,b}.js a.js c}.js .h .d/.h .d/x d/.h d/e d.e d-e") {
		files[name] = ""
	}
	folder := inputtest.Write(t, files)
	for pattern, want := range map[string]string{
		"{a,b}.*": "{a,b}.js", "*}.js": "c}.js {a,b}.js", "[!a]": "! a", "a***": "a a.js", "[a/b]": "",
		"**/d[^.]e": "d-e", "**/d[.-9]e": "d.e", "[.]h": "", "[^x]h": "", "**/.h": ".h d/.h", ".*/*": ".d/x",
		"[b-1a]": "a", "[^b-a]": "! a b",
	} {
		matches, err := (&glob.Finder{Folder: folder}).Find(pattern, false)
		var got []string
		for _, match := range matches {
			got = append(got, match.Path())
		}
		if strings.Join(got, " ") != want || errors.Is(err, glob.ErrNothing) != (want == "") {
			t.Errorf("%s gave %s, %v; want %s", pattern, got, err, want)
		}
	}
}
