package watch

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/scoreboard"
)

func TestAVersionsFilesLastWhileAPageMayAskForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, newest := &site{notice: func(string) {}}, 0
		publish := func() {
			newest++
			name := strconv.Itoa(newest)
			s.publish(map[string][]byte{name: []byte(name)}, scoreboard.Status{Version: name})
		}
		for range 20 {
			publish()
			s.state("1")
			time.Sleep(time.Minute)
		}
		if s.file("1") == nil || s.file("19") == nil || len(s.versions) != 3 {
			t.Errorf("with one reader it keeps %v", s.versions)
		}
		time.Sleep(readerTimeout)
		if publish(); s.file("1") != nil {
			t.Error("a version is kept after its reader has gone")
		}
		for range 20 {
			s.state(strconv.Itoa(newest))
			publish()
		}
		if len(s.versions) != 2+keptForReaders {
			t.Errorf("it keeps %d versions", len(s.versions))
		}
		if s.publish(nil, scoreboard.Status{}); s.file(strconv.Itoa(newest)) != nil {
			t.Error("a withdrawn file is served")
		}
	})
}
