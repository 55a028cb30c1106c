package bubblewrap

import (
	"os"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

func TestDigestIsRememberedOnlyForTheSameBytes(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	first, second := t.TempDir()+"/first", t.TempDir()+"/second"
	need.NoError(t, os.WriteFile(first, []byte("1"), 0o600))
	var written string
	for _, c := range []struct{ start, content string }{{"a", "2"}, {"a", "2"}, {"b", "2"}, {"b", "23"}} {
		if c.content != written {
			written = c.content
			need.NoError(t, os.WriteFile(second, []byte(written), 0o600))
		}
		if got, err := digestAfter([]byte(c.start), first, second); err != nil || got != record.Sum([]byte(c.start+"1"+c.content)) {
			t.Errorf("%+v: got %v and the error %v", c, got, err)
		}
	}
}
