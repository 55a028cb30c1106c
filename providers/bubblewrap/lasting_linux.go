package bubblewrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/launcher"
)

// launcherBytes is ample for the launcher. Most is its code, which all sandboxes share.
const launcherBytes = 64 << 20

// etc is what lets a program look up its user and localhost. None of it is the host's.
var etc = [][2]string{
	{"/etc/passwd", "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/tmp:/bin/sh\n"},
	{"/etc/group", "root:x:0:\nnogroup:x:65534:\n"},
	{"/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"},
	{"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"},
}

// startLasting starts a sandbox whose process 1 is a [launcher].
func (h *host) startLasting(spec hosted.Spec) (*hosted.Sandbox, error) {
	program, err := launcher.Program()
	if err != nil {
		return nil, err
	}
	requests, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	// Only the commands have the limit on processes, so the launcher never lacks a thread.
	own := setup{
		args:  []string{"--disable-userns", "--chdir", "/", "--chmod", "1777", "/var/tmp", "--ro-bind-try", "/etc/os-release", "/etc/os-release"},
		files: []*os.File{program, theirs}, spareBytes: launcherBytes,
	}
	defer func() { closeAll(own.files[1:]...) }()
	own.processes, err = ownProcessLimit()
	for _, file := range etc {
		own.args = append(own.args, "--perms", "0644")
		err = errors.Join(err, own.addFile(file[0], file[1]))
	}
	// Evaluators leave their results in the first, and unpack their tools in the second.
	tmpBytes := spec.Folders()["/tmp"]
	own.folders = map[string]int64{"/logs": tmpBytes / 2, "/var/tmp": tmpBytes}
	var sandbox *hosted.Sandbox
	if err == nil {
		spec.Argv = launcher.Argv(descriptors, spec.Lifetime, spec.Argv)
		sandbox, err = h.start(spec, own)
	}
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	destroy := sandbox.Destroy
	sandbox.Destroy = func() error { return errors.Join(destroy(), requests.Close()) }
	sandbox.Exec = func(ctx context.Context, c lasting.Command) error { return execute(ctx, requests, c) }
	return sandbox, nil
}

// execute is a [lasting.Exec].
func execute(ctx context.Context, requests *net.UnixConn, c lasting.Command) error {
	p, err := newPipes(stderrFD + 1)
	defer closeAll(p.ours...)
	if err == nil {
		err = launcher.Start(requests, limited(maxProcesses, c.Argv), p.theirs[stdinFD], p.theirs[stdoutFD], p.theirs[stderrFD])
	}
	if closeAll(p.theirs...); err != nil {
		return fmt.Errorf("starting a command in the sandbox: %w", err)
	}
	defer context.AfterFunc(ctx, func() { closeAll(p.ours...) })()
	go func() {
		_, _ = io.Copy(p.ours[stdinFD], c.Stdin) // a command need not read its input
		closeAll(p.ours[stdinFD])
	}()
	p.copyOutput(c.Stdout, c.Stderr)
	return ctx.Err()
}
