package lasting

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/providers/internal/mark"
)

// Whatever a sandbox sends, the readers keep to their limits, and init is never told to signal everything.
func FuzzMarks(f *testing.F) {
	f.Add("\x1et:file\n/a\x00text\x1et:folder\n/b\x00\x1et:failed\n\x1et:program\n/c\x00more than the limit\x1et:ok\n")
	f.Add("\x1et:start 7 1\n\x1et:start 7 8\nmore than the limit\x1et:end 256\n\x1et:end 0\n")
	f.Fuzz(func(t *testing.T, text string) {
		const limit = 10
		r, p := &reading{free: limit}, &process{}
		p.stdout = stream{process: p, kept: mark.Buffer{Limit: limit}}
		mark.NewScanner("t", r.keep, r.mark).Scan([]byte(text))
		mark.NewScanner("t", p.stdout.keep, p.stdout.mark).Scan([]byte(text))
		size := 0
		for _, e := range r.entries {
			size += len(e.content)
		}
		if output, _ := p.finish(); size > limit || len(output.Stdout) > limit || output.ExitCode > 255 || strings.Contains(p.groups+" ", "-1 ") {
			t.Errorf("the files have %d bytes, and the command gave %+v in the groups %s", size, output, p.groups)
		}
	})
}
