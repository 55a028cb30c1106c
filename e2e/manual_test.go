//go:build unix

package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// The tutorial's sh blocks are run, and its text blocks are lines that the last
// of them printed, with ... for anything. Any other block is a file, named on its first line.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	tutorial, err := os.ReadFile(filepath.Join(clitest.Root(), "docs", "tutorial.md"))
	need.NoError(t, err)
	javaScript, others, _ := strings.Cut(string(tutorial), "\n## A Python program\n")
	t.Run("JavaScript", func(t *testing.T) {
		u := newUser(t)
		u.follow(javaScript)
		u.Run("report", "site/bundle.jsonl.gz", "-verify", "-page", "site/index.html").Want(0, "144 runs")
	})
	t.Run("Python and C", func(t *testing.T) {
		u := newLocalUser(t)
		need.Program(t, "cc")
		u.follow(others)
		u.Run("report", "ball/out", "-verify").Want(0, "6 runs")
	})
}

func TestTheReadmesSimulatorAndSearch(t *testing.T) {
	u := newLocalUser(t)
	readme, err := os.ReadFile(filepath.Join(clitest.Root(), "README.md"))
	u.must(err)
	_, own, _ := strings.Cut(string(readme), "\n## Your own Python simulator\n")
	own, _, _ = strings.Cut(own, "\n## A public benchmark\n")
	u.follow(own)
	u.Run("report", "out", "-verify").Want(0, "24 runs")
	u.Run("report", "found", "-verify").Want(0, "88 runs")
}

func (u user) follow(tutorial string) {
	var printed string
	for _, block := range codeBlock.FindAllStringSubmatch(tutorial, -1) {
		switch kind, text := block[1], block[2]; kind {
		case "sh":
			result := u.Run("/bin/sh", "-ec", text).Want(0)
			printed = result.Stdout + result.Stderr
		case "text":
			for line := range strings.Lines(text) {
				pattern := regexp.MustCompile(` ?\\\.\\\.\\\. ?`).ReplaceAllString(regexp.QuoteMeta(line), ".*")
				if !regexp.MustCompile("(?m)^" + pattern).MatchString(printed) {
					u.TB.Errorf("the tutorial shows the line\n%sand its commands printed\n%s", line, printed)
				}
			}
		default:
			u.Write(strings.Fields(text)[1], text)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(clitest.Root(), "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	link, notInAnchor := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w\n# -]`)
	for _, page := range append(pages, filepath.Join(clitest.Root(), "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" {
				linked, err := os.ReadFile(target)
				anchors := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(linked)), ""), " ", "-")
				if err != nil || !strings.Contains(anchors, "#-"+match[2]+"\n") {
					t.Errorf("%s: %s has no heading #%s", page, target, match[2])
				}
			}
		}
	}
}
