package agentsandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/providers/internal/shell"
	"github.com/fanseal/fanseal/record"
)

// boundProcesses runs its arguments with a limit on processes, whose flag depends on the shell.
const boundProcesses = `{ ulimit -u 100 || ulimit -p 100; } 2>/dev/null; exec "$@"`

func (b *backend) ownKernel() bool { return b.room.Facts.GVisor() || b.tier == record.VM }

// bounded limits a command's processes where the pod has its own kernel. The
// kubelet's limit would end gVisor itself, and does not reach into a VM. Under
// runc this one would count every pod of the same user on the node.
func (b *backend) bounded(argv []string) []string {
	if !b.room.Facts.Shell || !b.ownKernel() {
		return argv
	}
	return slices.Concat([]string{"sh", "-c", boundProcesses, "sh"}, argv)
}

func (s *sandbox) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	if s.keeper != nil {
		if err := s.checkAgain(ctx); err != nil {
			return providers.Answer{}, err
		}
	} else if s.kept {
		s.keeper = s.keeping.New() // not before, since the checks inside a pod need none
	}
	answer, err := s.execute(ctx, s.options, job)
	answer.Environment = s.pod.imageDigest()
	return answer, err
}

// checkAgain repeats the checks of a pod that has waited for another job.
func (s *sandbox) checkAgain(ctx context.Context) error {
	policies, err := list[networkPolicy](ctx, s.cluster, networkPolicies, "")
	if err != nil {
		return err
	}
	now, err := get[pod](ctx, s.cluster, pods, s.pod.Metadata.Name)
	if err != nil {
		return err
	}
	if now.removedSince(s.pod) || now.ending() != "" {
		return fmt.Errorf("the pod %s has ended", s.pod.Metadata.Name)
	}
	return s.checkPod(now, policies)
}

// execute runs a job in the pod. Its error is a [*providers.FaultError] if the job may have run.
func (s *sandbox) execute(ctx context.Context, options boot.Options, job providers.Job) (providers.Answer, error) {
	launch := s.keeper.Launch(options)
	payload, err := launch.Payload(job)
	if err == nil {
		err = launch.Upload(job, func(path string, content []byte) error { return s.upload(ctx, path, content) })
	}
	if err != nil {
		return providers.Answer{}, err
	}
	process := s.cluster.start(ctx, s.pod, s.bounded(launch.Command()), bytes.NewReader(payload), launch.Stdout(), launch.Stderr())
	launch.Wait(ctx, process.Gone, nil)
	s.Reusable = launch.LeftClean(ctx, process.Gone, &process.exitCode)
	process.Stop()
	var evidence boot.Evidence
	switch {
	case !launch.InDoubt() || ctx.Err() != nil || lifecycle.Closed(launch.Done()):
	case lifecycle.Closed(launch.Started()):
		evidence.OutOfMemory, evidence.Err = s.diagnose(ctx, process)
	case remote.AsCallError(process.Err).NoEffect:
		return providers.Answer{}, process.Err
	default:
		evidence.Err = process.Err
	}
	return launch.Answer(ctx, evidence)
}

// upload writes a file in the pod. It counts the bytes, since not every server can pass on the end of stdin.
// The pod says how many it has stored, since a stream that breaks can look like a command that succeeded.
func (s *sandbox) upload(ctx context.Context, path string, content []byte) error {
	stored, stderr, size := mark.Buffer{Limit: 30}, mark.Buffer{Limit: 300}, strconv.Itoa(len(content))
	argv := []string{"sh", "-c", `head -c "$1" >"$0" && wc -c <"$0"`, path, size}
	process := s.cluster.start(ctx, s.pod, argv, bytes.NewReader(content), &stored, &stderr)
	if <-process.Gone; process.Err != nil {
		return process.Err
	}
	if string(bytes.TrimSpace(stored.Bytes)) != size {
		return fmt.Errorf("the pod did not store all %s bytes; it needs sh, head, wc and room in /tmp: %q", size, stderr.Bytes)
	}
	return nil
}

// startDriver starts the command that runs until a session's sandbox is destroyed, and returns its input.
func (s *sandbox) startDriver(ctx context.Context, argv []string, order lifecycle.Order) io.Writer {
	stdin, toStdin := io.Pipe()
	s.driver = s.cluster.start(ctx, s.pod, s.bounded(argv), stdin, order.Stdout, order.Stderr)
	s.Gone = s.driver.Gone
	go func() {
		<-s.Gone
		_ = toStdin.Close() // a pipe always closes
	}()
	return toStdin
}

// driverEnding is diagnose for a driver that has gone.
func (s *sandbox) driverEnding(ctx context.Context) (outOfMemory bool, _ error) {
	if remote.AsCallError(s.driver.Err).NoEffect {
		return false, s.driver.Err
	}
	return s.diagnose(ctx, s.driver)
}

func (s *sandbox) startShell(ctx context.Context, order lifecycle.Order) {
	stdin := s.startDriver(ctx, shell.Argv(), order)
	s.Shell = shell.Sandbox{Environment: s.pod.imageDigest(), Stdin: stdin, PollMeminfo: s.ownKernel(), HostFailure: func() (err error) {
		if lifecycle.Closed(s.Gone) {
			_, err = s.driverEnding(ctx)
		}
		return err
	}}
}

// diagnose finds out why a process ended without reporting its outcome. Its error
// is the cluster's own failure, or nil if the program is to blame.
func (s *sandbox) diagnose(ctx context.Context, process *process) (outOfMemory bool, _ error) {
	p := s.pod
	ctx, cancel := context.WithTimeout(ctx, diagnoseTime)
	defer cancel()
	var ending string
	var removed bool
	// The kubelet takes a second or two to report a container that has stopped. If it never does, the stream decides.
	_ = remote.Poll(ctx, func() (bool, error) {
		now, err := get[pod](ctx, s.cluster, pods, p.Metadata.Name)
		ending = now.ending()
		removed = remote.NotFound(err) || err == nil && now.removedSince(p)
		return removed || ending != "", err
	})
	switch {
	case removed:
		return false, fmt.Errorf("the pod %s was deleted or evicted under the program", p.Metadata.Name)
	case ending != "" || process.exitCode != 0:
		return ending == "OOMKilled", nil
	case process.Err != nil:
		return false, process.Err
	}
	return false, errors.New("the API server ended the stream before the program's answer")
}
