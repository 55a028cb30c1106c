package agentsandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

const (
	// headroomBytes is the memory that a pod needs beside the job's, for the supervisor and the engine.
	headroomBytes = 192 << 20
	// boundProcesses runs its arguments with a limit on processes, whose flag depends on the shell.
	boundProcesses = `{ ulimit -u 100 || ulimit -p 100; } 2>/dev/null; exec "$@"`
)

func (r *room) Run(ctx context.Context, job providers.Job) (answer providers.Answer, err error) {
	for _, refusal := range []error{providers.Admit(r.traits, job.Needs()), r.admitMemory(job.Limits), boot.Check(job)} {
		if refusal != nil {
			return answer, refusal
		}
	}
	billed, err := r.lease(ctx, job.Request.Timeout(), func(ctx context.Context, l *lease) (err error) {
		answer, err = r.execute(ctx, l.pod, r.facts.Options(r.config, job.Language), job)
		answer.Environment = l.pod.imageDigest()
		return err
	})
	if err != nil {
		return providers.Answer{}, err
	}
	answer.Billed = billed
	return answer, nil
}

func refusal(format string, args ...any) error {
	return &providers.FaultError{Kind: providers.Refused, Err: fmt.Errorf("the room refuses the job: "+format, args...)}
}

func (r *room) admitMemory(limits providers.Limits) error {
	size := r.model.container().Resources.Limits.Memory
	if most := max(0, size.Value()-headroomBytes); limits.MemoryBytes > most {
		return refusal("its memory limit is over %d MiB, the most that a pod of %s leaves: lower it, or raise the template's", most>>20, &size)
	}
	return nil
}

func (r *room) ownKernel() bool { return r.facts.GVisor() || r.runtime.tier == record.VM }

// bounded limits a command's processes where the pod has its own kernel. The
// kubelet's limit would end gVisor itself, and does not reach into a VM. Under
// runc this one would count every pod of the same user on the node.
func (r *room) bounded(argv []string) []string {
	if !r.facts.Shell || !r.ownKernel() {
		return argv
	}
	return slices.Concat([]string{"sh", "-c", boundProcesses, "sh"}, argv)
}

// execute runs a job in a pod. Its error is a [*providers.FaultError] if the job may have run.
func (r *room) execute(ctx context.Context, p *pod, options boot.Options, job providers.Job) (providers.Answer, error) {
	launch := boot.New(options)
	payload, err := launch.Payload(job)
	if err != nil {
		return providers.Answer{}, err
	}
	process := r.cluster.start(ctx, p, r.bounded(launch.Argv()), bytes.NewReader(payload), launch.Stdout(), launch.Stderr())
	launch.Wait(ctx, process.gone)
	process.stop()
	evidence := boot.Evidence{Instance: p.Metadata.UID}
	switch {
	case !launch.InDoubt() || ctx.Err() != nil || happened(launch.Done()):
	case happened(launch.Started()):
		evidence.OutOfMemory, evidence.Err = r.inquest(ctx, p, process)
	case remote.AsCallError(process.lost).NoEffect:
		return providers.Answer{}, process.lost
	default:
		evidence.Err = process.lost
	}
	return launch.Answer(ctx, evidence)
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

// inquest finds out why a process ended without its last word. It returns the
// cluster's own failure, or nil if the blame is the program's.
func (r *room) inquest(ctx context.Context, p *pod, process *process) (outOfMemory bool, blame error) {
	ctx, cancel := context.WithTimeout(ctx, r.times.inquest)
	defer cancel()
	var ending string
	var removed bool
	// The kubelet takes a second or two to report a container that has stopped. If it never does, the stream decides.
	_ = remote.Poll(ctx, func() (bool, error) {
		now, err := get[pod](ctx, r.cluster, pods, p.Metadata.Name)
		ending = now.ending()
		removed = isGone(err) || err == nil && (now.Metadata.UID != p.Metadata.UID || now.Metadata.DeletionTimestamp != "" || now.Status.Reason != "")
		return removed || ending != "", err
	})
	switch {
	case removed:
		return false, fmt.Errorf("the pod %s was deleted or evicted under the program", p.Metadata.Name)
	case ending != "" || process.failed:
		return ending == "OOMKilled", nil
	case process.lost != nil:
		return false, process.lost
	}
	return false, errors.New("the API server ended the stream before the program's answer")
}
