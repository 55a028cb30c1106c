package kubestandin

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/fanseal/fanseal/internal/testkit/standin"
)

//go:embed listen.py
var listenPy string

// An Interruption is a way for a running command to be cut short.
type Interruption int

// The interruptions. The zero Interruption is none.
const (
	// Drop breaks the connection, and HangUp closes it in good order with no status. The pod runs on.
	Drop Interruption = iota + 1
	HangUp
	// OutOfMemory and Crash end the pod's container, and Evict the pod.
	OutOfMemory
	Crash
	Evict
)

// Trigger is the text on stdout that sets off [Cluster.Interruption].
const Trigger = "interruption"

// podPatches are what each interruption does to the pod's object.
var podPatches = map[Interruption]string{
	OutOfMemory: `{"status": {"containerStatuses": [{"state": {"running": null, "terminated": {"reason": "OOMKilled", "exitCode": 137}}}]}}`,
	Crash:       `{"status": {"containerStatuses": [{"state": {"running": null, "terminated": {"reason": "Error", "exitCode": 2}}}]}}`,
	Evict:       `{"status": {"phase": "Failed", "reason": "Evicted"}}`,
}

// Each message of the protocol starts with its channel.
const (
	protocol = "v5.channel.k8s.io"

	stdinChannel, stdoutChannel, stderrChannel, statusChannel, closeChannel = 0, 1, 2, 3, 255
)

// asPodUser returns a command line that runs what follows it as the pods' user.
func asPodUser() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	// The kernel exempts root from the limit on processes. As under runc, the user owns the streams.
	return []string{"sh", "-c", `chown 65534 /proc/$$/fd/[012] && exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"`, "sh"}
}

// confinedArgv returns a command line that confines what follows it. Unlike in a real pod,
// only /tmp lasts from one command to the next, and nothing bounds memory but a generous rlimit.
func (s *Server) confinedArgv(box *standin.Box) []string {
	args := strings.Fields(`--new-session --remount-ro /dev --size 67108864 --tmpfs /work
		--chdir / --setenv KUBERNETES_SERVICE_HOST 127.0.0.1 --setenv KUBERNETES_SERVICE_PORT 6443`)
	argv := append(asPodUser(), s.Bwrap(append(args, "--bind", box.Tmp(), "/tmp")...)...)
	if s.podOf(box).cluster.Unenforced {
		argv = append(argv, "python3", "-c", listenPy)
	}
	return argv
}

func (s *Server) exec(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	query, box := r.URL.Query(), s.Find(r.PathValue("name"))
	switch {
	case box == nil:
		return standin.Refuse(http.StatusNotFound, "pods %q not found", r.PathValue("name"))
	case !slices.Contains(websocket.Subprotocols(r), protocol):
		return standin.Refuse(http.StatusBadRequest, "Upgrade request required")
	case query.Get("container") != "room" || len(query["command"]) == 0 || query.Has("tty"):
		return standin.Refuse(http.StatusBadRequest, "the container, the command or the terminal is invalid")
	case query.Get("stdin") != "true" || query.Get("stdout") != "true" || query.Get("stderr") != "true":
		return standin.Refuse(http.StatusBadRequest, "the stand-in serves only commands with all three streams")
	}
	s.commands.Add(1)
	defer s.commands.Done()
	s.CheckNoSecret(r.URL.RawQuery)
	if conn, err := (&websocket.Upgrader{Subprotocols: []string{protocol}}).Upgrade(w, r, nil); err == nil {
		(&stream{server: s, box: box, conn: conn}).run(query["command"])
	}
	return nil
}

// A stream is one command and its connection. Errors on the connection mean that
// the client has hung up, which, as in a real cluster, does not end the command.
type stream struct {
	server *Server
	box    *standin.Box
	conn   *websocket.Conn
	kill   context.CancelFunc
	mu     sync.Mutex
}

func (c *stream) run(command []string) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, kill := context.WithCancel(c.box.Context())
	c.kill = kill
	defer kill()
	defer c.hangUp()

	confine := c.server.confinedArgv
	if c.server.state().OneContainer {
		confine = c.server.joiningArgv
	}
	argv := append(confine(c.box), command...)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.output(stdoutChannel), c.output(stderrChannel), 10*time.Second
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		if ctx.Err() == nil {
			c.server.tb.Error(err)
		}
		return
	}
	helpers.Go(func() { c.feed(stdin) })
	status := standin.Object{"status": "Success"}
	if cmd.Wait() != nil {
		code := cmd.ProcessState.ExitCode()
		if code < 0 {
			code = 137
		}
		cause := standin.Object{"reason": "ExitCode", "message": strconv.Itoa(code)}
		status = standin.Object{"status": "Failure", "reason": "NonZeroExitCode", "details": standin.Object{"causes": []standin.Object{cause}}}
	}
	c.send(statusChannel, standin.Encode(status))
}

func (c *stream) feed(stdin io.WriteCloser) {
	defer func() { _ = errors.Join(stdin.Close(), c.conn.Close()) }()
	for {
		_, message, err := c.conn.ReadMessage()
		switch {
		case err != nil:
			return
		case bytes.Equal(message, []byte{closeChannel, stdinChannel}):
			_ = stdin.Close()
		case len(message) > 0 && message[0] == stdinChannel:
			c.server.CheckNoSecret(string(message))
			_, _ = stdin.Write(message[1:]) // a command need not read its input
		}
	}
}

func (c *stream) send(id byte, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.conn.WriteMessage(websocket.BinaryMessage, append([]byte{id}, data...))
}

// hangUp leaves the connection open until the client has read all, or has had ample time to.
func (c *stream) hangUp() {
	deadline := time.Now().Add(time.Minute)
	_ = c.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), deadline)
	_ = c.conn.NetConn().SetReadDeadline(deadline)
}

func (c *stream) interrupt(interruption Interruption) {
	switch interruption {
	case Drop:
		_ = c.conn.Close()
	case HangUp:
		c.hangUp()
	default:
		c.server.mu.Lock()
		defer c.server.mu.Unlock()
		pod := c.server.pods[c.box.ID]
		pod.object = c.server.patched(standin.Encode(pod.object), podPatches[interruption])
		c.kill()
	}
}

func (c *stream) output(id byte) standin.WriterFunc {
	return func(data []byte) {
		c.send(id, data)
		if interruption := c.server.state().Interruption; interruption != 0 && id == stdoutChannel && bytes.Contains(data, []byte(Trigger)) {
			c.interrupt(interruption)
		}
	}
}
