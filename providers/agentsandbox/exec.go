package agentsandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// A process is a command in a pod.
type process struct {
	// The stream's Err has NoEffect set if the command was sent no input.
	*lifecycle.Stream
	// exitCode is zero too if the command was not seen to end.
	exitCode int
}

// start runs a command until it ends or ctx does.
func (c *cluster) start(ctx context.Context, in *pod, argv []string, stdin io.Reader, stdout, stderr io.Writer) *process {
	p := &process{}
	query := url.Values{"container": {in.container().Name}, "command": argv, "stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"}}
	input := &watchedReader{Reader: stdin}
	stream := func(ctx context.Context, l *login) error {
		address := c.address(l, pods+"/"+in.Metadata.Name+"/exec?"+query.Encode())
		executor, err := remotecommand.NewWebSocketExecutor(l.rest, http.MethodGet, address)
		if err != nil {
			return err
		}
		err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: input, Stdout: stdout, Stderr: stderr})
		if exit, failed := errors.AsType[exec.CodeExitError](err); err == nil || failed {
			p.exitCode = exit.Code
			return nil
		}
		if ctx.Err() != nil || input.read.Load() {
			return err
		}
		return notStarted(l, err)
	}
	p.Stream = lifecycle.StartStream(ctx, func(ctx context.Context) error {
		return remote.AtMostOnce(ctx, func() error {
			return c.signedIn("running in the pod "+in.Metadata.Name, func(l *login) error { return stream(ctx, l) })
		})
	})
	return p
}

// notStarted classifies a stream that failed before it carried any input. Every
// command here waits for its input, so nothing has run.
func notStarted(l *login, err error) error {
	upgrade, ok := errors.AsType[*httpstream.UpgradeFailureError](err)
	if !ok {
		// This is not transient: the stream may have been opened, and its reader may yet take the input.
		return &remote.CallError{Kind: providers.Broken, NoEffect: true, Err: fmt.Errorf("no reply from %s: %w", l.server.Host, err)}
	}
	failure := remote.AsCallError(upgrade.Cause)
	if status, ok := errors.AsType[*apierrors.StatusError](upgrade.Cause); ok {
		failure = refused(status.ErrStatus)
	}
	failure.NoEffect = true
	return failure
}

type watchedReader struct {
	io.Reader
	read atomic.Bool
}

func (w *watchedReader) Read(buffer []byte) (int, error) {
	w.read.Store(true)
	return w.Reader.Read(buffer)
}
