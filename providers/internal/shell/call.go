package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

const (
	// chunkBytes is how much of a file the driver holds at once.
	chunkBytes   = 256 << 10
	maxPathBytes = 4096
)

// reasons explains each of the driver's statuses for a path that could not be used.
var reasons = map[string]string{
	"outside":    "it does not stay inside the work folder",
	"irregular":  "it is not a regular file",
	"unwritable": "it cannot be written, or the work folder is full",
	"unreadable": "it cannot be read",
}

// Call implements [providers.Session].
func (s *session) Call(ctx context.Context, request *record.Request) (providers.Answer, error) {
	err := errors.Join(context.Cause(ctx), context.Cause(s.life))
	if err == nil && request.Kind != record.KindProject {
		err = refusal(errors.New("a call is a project request"))
	}
	if err != nil {
		fault := s.fail(ctx, err)
		fault.Ran = false
		return providers.Answer{}, fault
	}
	result := record.Result{Kind: record.KindProject, Outcome: record.OutcomeCompleted}
	before := s.look().CPU
	memory, err := s.carryOut(ctx, request, &result)
	cpu := max(s.look().CPU-before, 0)
	if err != nil {
		fault := s.fail(ctx, err)
		fault.CPU = cpu
		return providers.Answer{}, fault
	}
	answer := providers.Answer{Result: result, Ending: result.Ending(), Instance: s.sandbox.Instance, Environment: s.sandbox.Environment, CPU: cpu}
	if memory && answer.Ending == record.EndExit {
		answer.Ending = record.EndMemory
	}
	return answer, nil
}

// carryOut fills in the result, and reports whether the last step ran out of memory.
func (s *session) carryOut(ctx context.Context, request *record.Request, result *record.Result) (memory bool, err error) {
	if slices.ContainsFunc(request.Steps, func(step string) bool { return len(step) > posix.MaxWordBytes || strings.ContainsRune(step, 0) }) {
		result.Outcome, result.OutcomeDetail = providers.OutcomeRefused, "a command holds a zero byte, or is 128 KiB or longer"
		return false, nil
	}
	for _, file := range request.Files {
		if status, err := s.writeFile(ctx, file); status != "ok" {
			refuse(result, file.Path, status)
			return false, err
		}
	}
	if memory, err = s.runSteps(ctx, request, result); err != nil {
		return false, err
	}
	return memory, s.readFiles(ctx, request.Artifacts, result)
}

// parts returns a path's components as quoted words, or false if it plainly leaves the work folder.
func (s *session) parts(name string) (string, bool) {
	name = strings.TrimPrefix(path.Clean(name), s.spec.Workdir+"/")
	inside := fs.ValidPath(strings.ToValidUTF8(name, "?")) && !strings.ContainsRune(name, 0) && len(name) <= maxPathBytes
	return posix.Quote(strings.Split(name, "/")...), inside
}

// refuse records the first path that could not be used.
func refuse(result *record.Result, name, status string) {
	if result.Outcome == record.OutcomeCompleted {
		result.Outcome, result.OutcomeDetail = providers.OutcomeRefused, fmt.Sprintf("%.200q: %s", name, reasons[status])
	}
}

func (s *session) writeFile(ctx context.Context, file record.File) (status string, err error) {
	parts, inside := s.parts(file.Path)
	if !inside {
		return "outside", nil
	}
	for verb, rest := "put", string(file.Content); ; verb, parts = "more", "" {
		chunk := rest[:min(len(rest), chunkBytes)]
		rest = rest[len(chunk):]
		x := newExchange(0, 0)
		if err := s.perform(ctx, x, verb+" "+posix.Format(chunk)+" "+parts); err != nil {
			return "", err
		}
		if x.status != "ok" || rest == "" {
			return x.status, nil
		}
	}
}

func (s *session) readFiles(ctx context.Context, names []string, result *record.Result) error {
	free := s.spec.OutputBytes
	for _, name := range names {
		parts, inside := s.parts(name)
		if !inside {
			refuse(result, name, "outside")
			continue
		}
		x := newExchange(0, free)
		if err := s.perform(ctx, x, "get "+strconv.FormatInt(free+1, 10)+" "+parts); err != nil {
			return err
		}
		switch content := x.outside[stdout]; x.status {
		case "ok":
			result.Artifacts = append(result.Artifacts, record.File{Path: name, Content: record.Bytes(content.Bytes)})
			free -= int64(len(content.Bytes))
			if result.ArtifactsTruncated = content.Truncated; content.Truncated {
				return nil
			}
		case "missing":
		default:
			refuse(result, name, x.status)
		}
	}
	return nil
}
