package dockercloud

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

const (
	// credentialLife is the most that the service grants. It cuts off a command
	// whose credential expires, so a job must be shorter.
	credentialLife = 5 * time.Minute
	longestJob     = 4 * time.Minute
	expired        = "ENDPOINT_CREDENTIAL_EXPIRED"
	// captureBytes is the most output that the service returns with an exec.
	captureBytes = 4 << 20
	// largeUpload is the least that is ever taken for too large. The service publishes no figure.
	largeUpload = 1 << 20
)

// call makes a call to the sandbox's endpoint. The service limits how fast it
// issues credentials, so a sandbox keeps its first unless that is rejected.
func (s *sandbox) call(ctx context.Context, request remote.Request) (remote.Reply, error) {
	if s.credential == "" {
		s.issued = time.Now()
		issued, err := remote.Decode[struct{ Token string }](s.manage(ctx, remote.Request{
			Doing: "getting the sandbox's credential", Method: http.MethodPost, URL: "/v1/sandboxes/" + s.uid + "/endpoint-credentials",
			Body: remote.JSON(remote.Object{
				"permissions": []string{"sandboxesExec", "sandboxesFilesWrite", "sandboxesFilesRead"}, "ttl": seconds(credentialLife),
			}),
		}))
		if err != nil {
			return remote.Reply{}, unsent(err)
		}
		s.credential = issued.Token
	}
	request.URL = s.endpoint + request.URL
	reply, err := s.Call(ctx, withBearer(request, s.credential))
	if failure := remote.AsCallError(err); failure.Status == http.StatusUnauthorized {
		s.credential = ""
		failure.Transient, failure.NoEffect = true, failure.Code != expired
	}
	return reply, err
}

func (s *sandbox) Upload(ctx context.Context, path string, content []byte) error {
	body, contentType := remote.Form(
		remote.Part{Name: "metadata", Type: "application/json", Content: remote.JSON(remote.Object{"path": path, "mode": 0o644})},
		remote.Part{Name: "content", Type: "application/octet-stream", Content: content},
	)
	err := remote.Repeat(ctx, func() error {
		_, err := s.call(ctx, remote.Request{
			Doing: "delivering the job", Method: http.MethodPost, URL: "/v1/files/upload",
			Header: map[string]string{"Content-Type": contentType}, Body: body,
		})
		return err
	})
	// The service has one code for a rate limit and a size limit. Only the first names a wait, or passes by itself.
	if failure := remote.AsCallError(err); failure.Kind == providers.Busy && failure.RetryAfter == 0 && len(content) >= largeUpload {
		failure.Kind = providers.Refused
		failure.Err = fmt.Errorf("%w; %d MiB seems to be over the service's size limit, so put large files in the image", failure.Err, len(content)>>20)
	}
	return err
}

// An execution is how a command has ended.
type execution struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// Exec collects the output in files if it could be more than the service returns.
func (s *sandbox) Exec(ctx context.Context, command remote.Command) (int, error) {
	argv, spool := command.Argv, "/tmp/."+s.order.Name
	// A kept sandbox goes on spooling, since that is what removes the last job's output.
	if s.spools = s.spools || 2*command.OutputBytes > captureBytes; s.spools {
		argv = slices.Concat([]string{"sh", "-c", `rm -rf "$0.1" "$0.2"; set -C; exec "$@" >"$0.1" 2>"$0.2"`, spool}, argv)
	}
	// The credential of a kept sandbox's earlier job may not outlast this one.
	if deadline, _ := ctx.Deadline(); deadline.After(s.issued.Add(credentialLife)) {
		s.credential = ""
	}
	output, err := remote.Decode[execution](s.call(ctx, remote.Request{
		Doing: "running the job", Method: http.MethodPost, URL: "/v1/processes/exec", Body: remote.JSON(remote.Object{"cmd": argv}),
	}))
	if err != nil {
		return 0, err
	}
	if s.spools {
		if output.Stdout, err = s.download(ctx, spool+".1", command.OutputBytes); err == nil {
			output.Stderr, err = s.download(ctx, spool+".2", command.OutputBytes)
		}
		if err != nil {
			// Drop the CallError: its NoEffect is about the download, and the command has run.
			return 0, errors.New(err.Error())
		}
	}
	if _, err := command.Stdout.Write(output.Stdout); err != nil {
		return 0, err
	}
	_, err = command.Stderr.Write(output.Stderr)
	return output.ExitCode, err
}

func (s *sandbox) download(ctx context.Context, path string, limit int64) ([]byte, error) {
	const framingBytes = 64 << 10
	var reply remote.Reply
	if err := remote.Repeat(ctx, func() (err error) {
		reply, err = s.call(ctx, remote.Request{Doing: "fetching the output", URL: "/v1/files/download" + remote.Query("paths", path), ReplyBytes: limit + framingBytes})
		return err
	}); err != nil {
		return nil, err
	}
	content, err := onlyFile(reply.Header.Get("Content-Type"), reply.Body)
	if err != nil {
		return nil, fmt.Errorf("fetching the output: %s", remote.Secrets{s.credential}.Clean(err.Error()))
	}
	return content, nil
}

// onlyFile reads a download of one file: its metadata, its content and a closing delimiter.
func onlyFile(contentType string, body []byte) (content []byte, err error) {
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, err
	}
	boundary := parameters["boundary"]
	parts := multipart.NewReader(bytes.NewReader(body), boundary)
	for _, want := range []string{"metadata", "content"} {
		part, err := parts.NextRawPart()
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, fmt.Errorf("the download has no whole %s part: %w", want, err)
		}
		if _, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")); disposition["name"] != want {
			return nil, fmt.Errorf("in place of its %s the download has %s", want, content)
		}
	}
	// The reader also reports the end of its input as io.EOF, so the delimiter is checked apart.
	if _, err := parts.NextRawPart(); !errors.Is(err, io.EOF) || !bytes.HasSuffix(bytes.TrimSpace(body), []byte("--"+boundary+"--")) {
		return nil, errors.New("the download does not end after the file")
	}
	return content, nil
}
