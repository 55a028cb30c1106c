package docker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/record"
)

const benchScript = "console.log(6 * 7)"

// A baseline is the docker command, on a room's engine.
type baseline struct {
	program string
	config  providers.Config
}

func (d baseline) do(stdin string, args ...string) (string, error) {
	cmd := exec.Command(d.program, append([]string{"--host", d.config.Endpoint}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("docker %s: %w: %s", args[0], err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func (d baseline) host() *host {
	return &host{image: pinnedImage{id: d.config.Image}, runtime: d.config.Runtime, cpus: 1, runsc: d.config.Runtime != testbed.Runc}
}

// run is "docker run" with the room's limits.
func (d baseline) run(stdin string, args ...string) (string, error) {
	_, limits := d.host().runSettings(hosted.Spec{MemoryBytes: hostedtest.Limits.MemoryBytes})
	flags := fmt.Sprintf("run --rm --runtime %s --network none --read-only --tmpfs /tmp:%s --cap-drop ALL --security-opt no-new-privileges "+
		"--user %d --memory %d --memory-swap %[4]d --cpus 1 --pids-limit %d --log-driver none", d.config.Runtime, limits.Tmpfs["/tmp"], nobody, limits.Memory, *limits.PidsLimit)
	return d.do(stdin, append(strings.Fields(flags), args...)...)
}

func (d baseline) runScript() error {
	output, err := d.run(benchScript, "-i", d.config.Image, "node", "-")
	if err == nil && output != "42" {
		err = fmt.Errorf("docker run printed %q", output)
	}
	return err
}

func runScript(b *testing.B, room providers.Room) error {
	answer, err := room.Run(b.Context(), hostedtest.Script(benchScript))
	if err == nil && answer.Result.Stdout != "42\n" {
		err = fmt.Errorf("the room answered %+v", answer)
	}
	return err
}

// runBare is the least that a fresh container can cost: node alone, with the room's settings and no clock or runner.
func (h *host) runBare(ctx context.Context) error {
	var output strings.Builder
	sandbox, err := h.Start(ctx, hosted.Spec{
		Argv: []string{"node", "-e", benchScript}, Stdout: &output, Stderr: &output, MemoryBytes: hostedtest.Limits.MemoryBytes,
	})
	if err != nil {
		return err
	}
	<-sandbox.Gone
	if err := sandbox.Destroy(); err != nil || output.String() == "42\n" {
		return err
	}
	return fmt.Errorf("the container printed %q", output.String())
}

func eachRuntime(b *testing.B, bench func(*testing.B, baseline)) {
	for _, runtime := range sortedKeys(tiers) {
		b.Run(runtime, func(b *testing.B) { bench(b, baseline{need.Program(b, "docker"), testbed.Docker(b, runtime)}) })
	}
}

func timed(b *testing.B, f func() error) time.Duration {
	start := time.Now()
	if err := f(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}

func medianMS(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkThroughput should show at least 1.8 times the runs a second of docker run.
// The room's time includes removing every container, the unused ones too.
func BenchmarkThroughput(b *testing.B) {
	const concurrency, runs = 4, 200
	batch := func(run func() error) error {
		var group errgroup.Group
		group.SetLimit(concurrency)
		for range runs {
			group.Go(run)
		}
		return group.Wait()
	}
	eachRuntime(b, func(b *testing.B, docker baseline) {
		docker.config.Concurrency = concurrency
		h := docker.host()
		h.client = engineOf(b, docker.config)
		var ours, theirs, bare time.Duration
		for b.Loop() {
			bare += timed(b, func() error { return batch(func() error { return h.runBare(b.Context()) }) })
			room := hostedtest.Open(b, Open, docker.config)
			ours += timed(b, func() error { return batch(func() error { return runScript(b, room) }) })
			ours += timed(b, room.Close)
			theirs += timed(b, func() error { return batch(docker.runScript) })
		}
		b.ReportMetric(float64(b.N*runs)/ours.Seconds(), "runs/s")
		b.ReportMetric(float64(b.N*runs)/theirs.Seconds(), "docker-runs/s")
		b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-docker-rate")
		b.ReportMetric(theirs.Seconds()/bare.Seconds(), "bare-x-docker-rate")
	})
}

// BenchmarkFromStartedSandbox should show at most a tenth of the time of docker run.
func BenchmarkFromStartedSandbox(b *testing.B) {
	eachRuntime(b, func(b *testing.B, docker baseline) {
		room := hostedtest.Open(b, Open, docker.config)
		run := func() error { return runScript(b, room) }
		settle := 2 * timed(b, run)
		var ours, theirs []time.Duration
		for b.Loop() {
			time.Sleep(settle) // the room's work in the background must not slow the baseline
			theirs = append(theirs, timed(b, docker.runScript))
			ours = append(ours, timed(b, run))
		}
		b.ReportMetric(medianMS(ours), "ms")
		b.ReportMetric(medianMS(theirs), "docker-ms")
		b.ReportMetric(medianMS(ours)/medianMS(theirs), "x-docker-time")
	})
}

// BenchmarkSession should show that a call, with its signed record, is no slower than docker exec.
func BenchmarkSession(b *testing.B) {
	key, err := record.GenerateKey()
	content, file := strings.Repeat("0123456789abcde\n", 64), filepath.Join(b.TempDir(), "file")
	if err == nil {
		err = os.WriteFile(file, []byte(content), 0o600)
	}
	if err != nil {
		b.Fatal(err)
	}
	eachRuntime(b, func(b *testing.B, docker baseline) {
		room := hostedtest.Open(b, Open, docker.config)
		var session providers.Session
		var id string
		call := func(request record.Request) func() error {
			request.Protocol, request.Kind, request.TimeoutMS = record.Protocol, record.KindProject, hostedtest.Ample.Milliseconds()
			return func() error {
				answer, err := session.Call(b.Context(), &request)
				if err != nil || answer.Ending != record.EndOK || len(answer.Result.Artifacts) != len(request.Artifacts) {
					return fmt.Errorf("got %+v: %w", answer, err)
				}
				receipt := record.Receipt{Record: record.Record{Request: request.Digest(), Result: answer.Result.Digest(), Instance: answer.Instance}}
				_, err = receipt.Sign(key)
				return err
			}
		}
		drop := func(_ string, err error) error { return err }
		operations := []struct {
			name         string
			ours, theirs func() error
		}{
			{"open", func() error { session = hostedtest.Session(b, room, "/work"); return nil }, func() (err error) {
				// docker cp cannot reach a tmpfs.
				id, err = docker.run("", "--detach", "--volume", "/work", docker.config.Image, "sleep", "300")
				return err
			}},
			{"true", call(record.Request{Steps: []string{"true"}}), func() error { return drop(docker.do("", "exec", id, "sh", "-c", "true")) }},
			{"write", call(record.Request{Files: []record.File{{Path: "file", Content: record.Bytes(content)}}}),
				func() error { return drop(docker.do("", "cp", file, id+":/work/file")) }},
			{"read", call(record.Request{Artifacts: []string{"file"}}), func() error { return drop(docker.do("", "cp", id+":/work/file", "-")) }},
			{"close", func() error { return session.Close() }, func() error { return drop(docker.do("", "rm", "--force", "--volumes", id)) }},
		}
		ours, theirs := map[string][]time.Duration{}, map[string][]time.Duration{}
		for b.Loop() {
			for _, op := range operations {
				ours[op.name] = append(ours[op.name], timed(b, op.ours))
			}
			for _, op := range operations {
				theirs[op.name] = append(theirs[op.name], timed(b, op.theirs))
			}
		}
		for _, op := range operations {
			b.ReportMetric(medianMS(ours[op.name]), op.name+"-ms")
			b.ReportMetric(medianMS(ours[op.name])/medianMS(theirs[op.name]), op.name+"-x-docker")
		}
	})
}
