package e2b

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

const (
	// envd is the daemon inside a sandbox.
	envdPort = "49983"
	// user is the default account of E2B's templates, which give it sudo without a password.
	user = "user"
)

type sandbox struct {
	*service
	order             remote.Order
	id, token, domain string
	// seen is the sandbox as State last read it.
	seen detail
	// envd is the daemon's address, once the sandbox has passed inspection.
	envd string
}

// A detail is a sandbox as the API reports it.
type detail struct {
	SandboxID, TemplateID string
	EnvdVersion, State    string
	CPUCount, MemoryMB    int64
	StartedAt, EndAt      time.Time
	Metadata              map[string]string
	AllowInternetAccess   *bool
	Network               struct{ AllowOut []string }
	VolumeMounts          []json.RawMessage
}

func (s *sandbox) ID() string { return s.id }

func (s *sandbox) State(ctx context.Context) (remote.State, string, error) {
	seen, err := remote.Decode[detail](s.Call(ctx, s.request("reading the sandbox", http.MethodGet, "/sandboxes/"+s.id)))
	switch {
	case remote.NotFound(err):
		return remote.Down, "it is gone", nil
	case err != nil:
		return remote.Down, "", err
	case seen.State != "running":
		return remote.Down, "its state is " + seen.State, nil
	}
	s.seen = seen
	return remote.Up, "", nil
}

func (s *sandbox) Inspect(context.Context) (remote.Inspection, error) {
	var flaw string
	switch d := &s.seen; {
	case d.AllowInternetAccess == nil || *d.AllowInternetAccess:
		flaw = "E2B does not confirm that its internet access is off"
	case len(d.Network.AllowOut) > 0:
		flaw = fmt.Sprintf("its policy lets traffic out to %q", d.Network.AllowOut)
	case len(d.VolumeMounts) > 0:
		flaw = "it has a volume, which would outlast it"
	case s.token == "":
		flaw = "it has no access token, so anyone could run commands in it"
	case d.EndAt.IsZero() || d.EndAt.Sub(d.StartedAt) > s.order.Lifetime+time.Second:
		flaw = fmt.Sprintf("E2B would keep it for longer than the %v that was asked for", s.order.Lifetime)
	}
	if flaw != "" {
		return remote.Inspection{}, remote.Unusable("nothing is run in the sandbox: %s", flaw)
	}
	envd, err := remote.Address(envdAddress(s.api, s.domain, s.id))
	if err != nil {
		return remote.Inspection{}, remote.Unusable("the sandbox's address: %w", err)
	}
	s.envd = envd.String()
	return remote.Inspection{
		Tier:        record.VM,
		Environment: fmt.Sprintf("e2b template=%s envd=%s", s.seen.TemplateID, s.seen.EnvdVersion),
		Policy:      fmt.Sprintf("e2b egress=denied user=%s root=by-sudo cpus=%d memory=%dMiB", user, s.seen.CPUCount, s.seen.MemoryMB),
		MemoryBytes: s.seen.MemoryMB << 20,
	}, nil
}

// envdAddress says where a sandbox's daemon is. On E2B's own domains, and on
// loopback, one host serves them all and routes by header.
func envdAddress(api *url.URL, domain, id string) string {
	if remote.Loopback(api) {
		return api.String()
	}
	domain = cmp.Or(domain, strings.TrimPrefix(api.Host, "api."))
	if slices.Contains([]string{"e2b.app", "e2b.dev", "e2b.pro"}, domain) {
		return "https://sandbox." + domain
	}
	return "https://" + envdPort + "-" + id + "." + domain
}

// post is a call to the daemon. It carries the sandbox's own token, never the API key.
func (s *sandbox) post(doing, path, contentType string, body []byte) remote.Request {
	return remote.Request{
		Doing: doing, Method: http.MethodPost, URL: s.envd + path, Body: body, Secrets: remote.Secrets{s.token},
		Header: map[string]string{
			"Content-Type": contentType, "X-Access-Token": s.token, "E2b-Sandbox-Id": s.id, "E2b-Sandbox-Port": envdPort,
		},
	}
}

func (s *sandbox) Upload(ctx context.Context, path string, content []byte) error {
	// Every version of envd takes a form, and only later ones raw bytes.
	body, contentType := remote.Form(remote.Part{Name: "file", Filename: "job", Type: "application/octet-stream", Content: content})
	request := s.post("delivering the job", "/files"+remote.Query("path", path, "username", user), contentType, body)
	return remote.Repeat(ctx, func() error {
		_, err := s.Call(ctx, request)
		return err
	})
}

func (s *sandbox) Exec(ctx context.Context, command remote.Command) (exitCode int, err error) {
	start := remote.JSON(remote.Object{"process": remote.Object{"cmd": command.Argv[0], "args": command.Argv[1:]}, "stdin": false})
	request := s.post("running the job", "/process.Process/Start", "application/connect+json", envelope(0, start))
	request.Header["Connect-Protocol-Version"] = "1"
	request.Header["Keepalive-Ping-Interval"] = "20"
	request.Header["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"))
	if deadline, ok := ctx.Deadline(); ok {
		request.Header["Connect-Timeout-Ms"] = strconv.FormatInt(max(1, time.Until(deadline).Milliseconds()), 10)
	}
	err = s.Stream(ctx, request, func(_ http.Header, body io.Reader) (err error) {
		exitCode, err = readProcess(body, command.Stdout, command.Stderr)
		return err
	})
	return exitCode, err
}
