package docker

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// BenchmarkLasting should show that a call is no slower than docker exec in the same container.
func BenchmarkLasting(b *testing.B) {
	large := strings.Repeat("\x00\x1e\xff456789abcde\n ", 256<<20/16)
	file, input := record.File{Path: "/work/large", Content: record.Bytes(large)}, record.File{Path: record.StdinPath, Content: record.Bytes(large[:100e6])}
	exec := []string{string(record.ActionExec)}
	eachRuntime(b, func(b *testing.B, docker baseline) {
		docker.config.Languages = []record.Language{record.Processes}
		session, err := hostedtest.Open(b, Open, docker.config).(providers.SessionRoom).OpenSession(b.Context(), providers.SessionSpec{
			Needs: record.Needs{Language: record.Processes}, Lifetime: time.Hour, Limits: providers.Limits{OutputBytes: 1 << 20},
		})
		need.NoError(b, err)
		defer func() { need.NoError(b, session.Close()) }()
		first := hostedtest.Step("true")
		first.Sandbox = &record.Sandbox{}
		opened, err := session.Call(b.Context(), first)
		need.NoError(b, err)
		for _, op := range []struct {
			name    string
			request record.Request
			// stdin and command are docker's, and want is what both give.
			stdin, command, want string
		}{
			{"true", record.Request{Steps: exec, Argv: []string{"true"}}, "", "true", ""},
			{"stdin-100MB", record.Request{Steps: exec, Argv: []string{"wc", "-c"}, Files: []record.File{input}}, string(input.Content), "wc -c", "100000000\n"},
			{"write-256MiB", record.Request{Files: []record.File{file}}, large, "dd bs=64k status=none of=" + file.Path, ""},
			{"read-256MiB", record.Request{Artifacts: []string{file.Path}, ReadBytes: int64(len(large))}, "", "cat " + file.Path, large},
		} {
			op.request.Kind, op.request.TimeoutMS = record.KindProject, hostedtest.Ample.Milliseconds()
			ours := func() error {
				answer, err := session.Call(b.Context(), &op.request)
				got := answer.Result.Last().Stdout
				for _, read := range answer.Result.Artifacts {
					got = read.Content
				}
				if err != nil || answer.Ending != record.EndOK || string(got) != op.want {
					return fmt.Errorf("got %s and %d bytes: %w", answer.Ending, len(got), err)
				}
				return nil
			}
			theirs := func() error {
				_, err := docker.do(op.stdin, append([]string{"exec", "-i", opened.Instance}, strings.Fields(op.command)...)...)
				return err
			}
			b.Run(op.name, func(b *testing.B) {
				var ourTimes, theirTimes []time.Duration
				for b.Loop() {
					ourTimes, theirTimes = append(ourTimes, timed(b, ours)), append(theirTimes, timed(b, theirs))
				}
				b.ReportMetric(medianMS(ourTimes), "ms")
				b.ReportMetric(medianMS(ourTimes)/medianMS(theirTimes), "x-docker")
			})
		}
	})
}
