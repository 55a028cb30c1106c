package boot

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

func TestEvidence(t *testing.T) {
	lost, memory := Evidence{Err: errors.New("lost")}, Evidence{OutOfMemory: true}
	for _, c := range []struct {
		// stream is both stdout and stderr, with @ for a mark's prefix.
		stream   string
		evidence Evidence
		want     string
	}{
		{"early@start\n@end 0 exit\nlate", lost, "ok"},
		{"@start\n@end 137 exit\n", memory, "exit"},
		{"@start\n@end 137 signal\n", Evidence{}, "crashed"},
		{"@start\n@end 139 signal\n", lost, "exit"},
		{"@start\n@used 9000 900 0 0\n@end 0 exit\n", Evidence{}, "ok"},
		{"@start\n@used 600 1100 0 0\n@end 0 exit\n", Evidence{}, "timeout"},
		{"@start\n@used 9000 0 200 8800\n@end 0 exit\n", Evidence{}, "broken"},
		{"@start\n@used 16000 900 0 0\n@end 137 time\n", Evidence{}, "broken"},
		{"@start\n@end 137 signal\n", memory, "memory"},
		{"@start\n@end 143 signal\n", lost, "broken"},
		{"@start\n@end 137 time\n", Evidence{}, "timeout"},
		{"@start\nFATAL ERROR: JavaScript heap out of memory\n@end 134 signal\n", Evidence{}, "memory"},
		{"@start\nMemoryError\n@end 1 exit\n", Evidence{}, "memory"},
		{"@start\nMemoryError\nValueError: later\n@end 1 exit\n", Evidence{}, "exit"},
		{"@start\nMemoryError\n@end 0 exit\n", Evidence{}, "ok"},
		{"@start\n", Evidence{}, "crashed"},
		{"@start\n", memory, "memory"},
		{"@start\n", lost, "broken"},
		{"@end 127 exit\n", Evidence{}, "broken"},
	} {
		launch := New(Options{Language: record.JavaScript})
		job := providers.Job{Request: &record.Request{Kind: record.KindJavaScript, TimeoutMS: 1000}, Limits: providers.Limits{OutputBytes: 100}}
		_, err := launch.Payload(job)
		if err == nil {
			_, err = io.WriteString(io.MultiWriter(launch.Stdout(), launch.Stderr()), strings.ReplaceAll(c.stream, "@", mark.Prefix(launch.token)))
		}
		if err != nil {
			t.Fatal(err)
		}
		answer, err := launch.Answer(context.Background(), c.evidence)
		got := string(answer.Ending)
		if err != nil {
			got = string(providers.AsFault(err).Kind)
		} else if err := answer.Result.Check(job.Request, answer.Ending, job.OutputBytes); err != nil {
			t.Errorf("%q: %v", c.stream, err)
		}
		if got != c.want {
			t.Errorf("%q with %+v: got %s, want %s", c.stream, c.evidence, got, c.want)
		}
	}
}

func TestCheckRefusesPathsOutside(t *testing.T) {
	for _, name := range []string{"../x", "/x", "", "a/../..", "a\x00"} {
		request := &record.Request{Kind: record.KindProject, Steps: []string{"node main.js"}, Files: []record.File{{Path: name}}}
		if err := (Facts{}).Check(providers.Job{Request: request}); err == nil || providers.AsFault(err).Kind != providers.Refused {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
