package shell

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

// The driver's output streams, as indexes.
const (
	stdout = iota
	stderr
)

// An exchange is one command to the driver and what has come of it so far. The session's lock guards it.
//
// A step can forge any mark but the last, which holds a secret. So the other marks
// carry only what a step controls anyway: its output and its exit code.
type exchange struct {
	secret string
	// status is the rest of the last mark's words.
	status string
	done   [2]bool
	// outside is the output that belongs to no step: a file, or an error message.
	outside [2]mark.Buffer
	steps   []stepState
	// running is the step that each stream's output now belongs to.
	running [2]*stepState
	// usedBytes is the most memory that the driver has reported, and memoryAsked is set until it next reports.
	usedBytes   int64
	memoryAsked atomic.Bool
}

type stepState struct {
	output         [2]mark.Buffer
	started, ended [2]bool
	code           int
	// ending is set once the session has seen the step end, or must stop it.
	ending record.Ending
}

func newExchange(steps int, limit int64) *exchange {
	empty := [2]mark.Buffer{{Limit: limit}, {Limit: limit}}
	x := &exchange{secret: rand.Text(), steps: make([]stepState, steps)}
	if steps == 0 {
		x.outside = empty
	}
	for i := range x.steps {
		x.steps[i].output = empty
	}
	return x
}

func (x *exchange) finished() bool { return x.done[stdout] && x.done[stderr] }

func (s *stepState) begun() bool   { return s.started[stdout] }
func (s *stepState) exited() bool  { return s.ended[stdout] && s.ended[stderr] }
func (s *stepState) flooded() bool { return s.output[stdout].Truncated || s.output[stderr].Truncated }

func (x *exchange) data(stream int, data []byte) {
	switch {
	case x.done[stream]:
	case x.running[stream] != nil:
		x.running[stream].output[stream].Add(data)
	default:
		x.outside[stream].Add(data)
	}
}

func (x *exchange) mark(stream int, text string) bool {
	if status, ok := strings.CutPrefix(text, "done "+x.secret); ok {
		x.done[stream], x.status = true, strings.TrimSpace(status)
		return true
	}
	verb, rest, _ := strings.Cut(text, " ")
	first, second, _ := strings.Cut(rest, " ")
	number, err := strconv.ParseUint(first, 10, 31)
	if err != nil || len(x.steps) == 0 {
		return false
	}
	if verb == "used" {
		x.usedBytes = max(x.usedBytes, int64(number)<<10)
		x.memoryAsked.Store(false)
		return true
	}
	if int(number) >= len(x.steps) {
		return false
	}
	step := &x.steps[number]
	code, err := strconv.ParseUint(second, 10, 8)
	switch {
	case step.ended[stream]:
	case verb == "start":
		step.started[stream], x.running[stream] = true, step
	case verb == "end" && err == nil:
		if !step.ended[stdout] && !step.ended[stderr] {
			step.code = int(code)
		}
		step.ended[stream], x.running[stream] = true, nil
	default:
		return false
	}
	return true
}
