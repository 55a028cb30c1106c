package hostedtest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
)

const workerVariable = "FANSEAL_TEST_WORKER"

// An Order is the work of a [Worker].
type Order struct {
	Config providers.Config
	// Script is run, and at the same time Step in a session.
	Script, Step string
}

// Main is the body of TestMain in a package that calls [StartWorker].
func Main(m *testing.M, open providers.Opener) {
	text := os.Getenv(workerVariable)
	if text == "" {
		m.Run()
		return
	}
	if err := work(text, open); err != nil {
		fmt.Println(err)
	}
}

func work(text string, open providers.Opener) error {
	var order Order
	if err := json.Unmarshal([]byte(text), &order); err != nil {
		return err
	}
	// Like a real worker, it finishes its runs after a Ctrl-C.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	ctx := context.Background()
	room, err := open(ctx, order.Config)
	if err != nil {
		return err
	}
	session, err := room.(providers.SessionRoom).OpenSession(ctx, providers.SessionSpec{Workdir: "/work", Lifetime: Ample, Limits: Limits})
	if err != nil {
		return err
	}
	// The first job leaves warm sandboxes. It comes last, since they wait for only so long.
	if _, err := room.Run(ctx, Script("")); err != nil {
		return err
	}
	endings := make(chan string)
	report := func(answer providers.Answer, err error) { endings <- fmt.Sprint(answer.Ending, " ", err) }
	go func() { report(room.Run(ctx, Script(order.Script))) }()
	go func() { report(session.Call(ctx, Step(order.Step))) }()
	time.Sleep(time.Second) // for both to get under way
	fmt.Println("working")
	fmt.Println(<-endings)
	fmt.Println(<-endings)
	return errors.Join(session.Close(), room.Close())
}

// A Worker is another process that holds a room, for a test to signal.
type Worker struct {
	*exec.Cmd
	output *bufio.Reader
}

// StartWorker returns once the worker is at work. prepare may adjust its command.
func StartWorker(t *testing.T, order Order, prepare ...func(*exec.Cmd)) *Worker {
	t.Helper()
	text, err := json.Marshal(order)
	need.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), workerVariable+"="+string(text)), os.Stderr
	for _, f := range prepare {
		f(cmd)
	}
	output, err := cmd.StdoutPipe()
	need.NoError(t, err)
	need.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it may well have been killed
	worker := &Worker{Cmd: cmd, output: bufio.NewReader(output)}
	if line, _ := worker.output.ReadString('\n'); line != "working\n" {
		t.Fatalf("the worker said %q", line)
	}
	return worker
}

// Endings waits for the worker to finish, and returns a line for each of its two programs: its ending and its error.
func (w *Worker) Endings() (string, error) {
	text, err := io.ReadAll(w.output)
	return string(text), err
}
