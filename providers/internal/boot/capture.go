package boot

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/meter"
)

// maxEarlyBytes bounds what is kept of the output from before the program's start.
const maxEarlyBytes = 2048

// A stream splits one of the command's outputs into marks and the program's own output.
type stream struct {
	launch  *Launch
	scanner *mark.Scanner
	capture
}

// A capture is what a stream holds of one job.
type capture struct {
	echo io.Writer
	// early is the output from before the start mark, and kept is the program's.
	early, kept mark.Buffer
	// files is what follows the files mark.
	files                    mark.Buffer
	began, collecting, ended bool
}

// Stdout takes the command's standard output. It never blocks or fails, and keeps no more than the job's limit.
func (l *Launch) Stdout() io.Writer { return &l.stdout }

// Stderr is like Stdout.
func (l *Launch) Stderr() io.Writer { return &l.stderr }

// Started is closed once the program has started.
func (l *Launch) Started() <-chan struct{} { return l.started }

// Done is closed once the program has ended or gone over its output limit. The sandbox can then be destroyed.
func (l *Launch) Done() <-chan struct{} { return l.done }

func (s *stream) Write(data []byte) (int, error) {
	s.launch.mu.Lock()
	defer s.launch.mu.Unlock()
	s.scanner.Scan(data)
	return len(data), nil
}

func (s *stream) keep(data []byte) {
	switch {
	case s.ended:
	case !s.began:
		s.early.Add(data)
	case s.collecting:
		if s.files.Add(data); s.files.Truncated {
			s.launch.closeDone()
		}
	default:
		had := len(s.kept.Bytes)
		if s.kept.Add(data); s.kept.Truncated {
			s.launch.closeDone()
		}
		if s.echo != nil {
			_, _ = s.echo.Write(s.kept.Bytes[had:]) // the answer holds it anyway
		}
	}
}

func (s *stream) mark(text string) bool {
	l := s.launch
	switch words := strings.Fields(text); {
	case l.server != nil && s.serverMark(text), s.ended:
	case text == "start":
		s.began = true
		l.closeStarted()
	case text == "files" && s == &l.stdout && l.request != nil && len(l.request.Outputs) > 0:
		s.collecting = true
	case strings.HasPrefix(text, "used ") && !l.options.ShellParent:
		var wall, cpu, asleep, unseen uint32
		if _, err := fmt.Sscanf(text, "used %d %d %d %d", &wall, &cpu, &asleep, &unseen); err != nil {
			return false
		}
		milli := func(n uint32) time.Duration { return time.Duration(n) * time.Millisecond }
		l.usage = meter.Usage{Wall: milli(wall), CPU: milli(cpu), Asleep: milli(asleep), Unseen: milli(unseen)}
	case len(words) > 1 && words[0] == "cpu":
		l.reaped = 0
		for _, word := range words[1:] {
			part, _ := time.ParseDuration(word) // a shell that spells it otherwise adds nothing
			l.reaped += max(part, 0)
		}
	case len(words) == 3 && words[0] == "end":
		code, err := strconv.ParseUint(words[1], 10, 8)
		if err != nil {
			return false
		}
		s.ended, l.code, l.why = true, int(code), words[2]
		if l.reported() {
			l.closeDone()
		}
	default:
		return false
	}
	return true
}

// reported says whether the parent's report has come, and with it all the output.
func (l *Launch) reported() bool { return l.stdout.ended && l.stderr.ended }
