//go:build unix

package e2e_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

func (u user) oneTrial() string { return u.sweep(`console.log("{}")`) }

// pipe puts a named pipe, with no writer, in place of a file.
func (u user) pipe(name string) string {
	u.must(os.Remove(u.Write(name, "")))
	u.must(syscall.Mkfifo(u.Path(name), 0o600))
	return name
}

func TestDevicesAndIdlePipesAreRefused(t *testing.T) {
	u := newUser(t)
	sweep, pipe, old := u.oneTrial(), u.pipe("pipe"), released("task")
	inBundle := func(folder, name string) string {
		u.must(os.CopyFS(u.Path(folder), os.DirFS(released("interrupted"))))
		u.pipe(folder + "/" + name)
		return folder
	}
	const device, idle, odd = "is a device", "a pipe that nothing writes to", "it is not an ordinary file"
	cases := []struct {
		process *clitest.Process
		code    int
		says    string
	}{
		{u.Start("enqueue", sweep, "-key", os.DevNull), 2, device},
		{u.Start("enqueue", sweep, "-key", pipe), 2, idle},
		{u.Start("enqueue", "-status", "-redis", "rediss://127.0.0.1?ca="+pipe), 2, idle},
		{u.Start("report", old, "-verify", "-pub", os.DevNull), 2, device},
		{u.Start("report", old, "-verify", "-pub", pipe), 2, idle},
		{u.Start("report", old, "-verify", "-expect", os.DevNull), 2, device},
		{u.Start("report", old, "-verify", "-expect", pipe), 2, idle},
		{u.Start("report", inBundle("a", "segments/00000002.jsonl.gz")), 4, odd},
		{u.Start("report", inBundle("b", "harness.pub")), 4, odd},
		{u.Start("report", inBundle("c", "index.html")), 2, "index.html is a pipe"},
		{u.Start("enqueue", sweep, "-bundle", inBundle("d", "segments/00000001.jsonl.gz")), 4, odd},
	}
	for _, c := range cases {
		c.process.Wait().Want(c.code, c.says)
	}
}

func TestPipesWithAWriterAreReadUpToALimit(t *testing.T) {
	u := newUser(t)
	bash := func(script string) clitest.Result { return u.Run(need.Program(t, "bash"), "-c", script) }
	u.oneTrial()
	u.Run("enqueue", "-keygen", "key").Want(0)
	if said := bash(`enqueue sweep.yaml -bundle out -key <(cat key)`).Want(0).Stderr; strings.Contains(said, "warning") {
		t.Errorf("a key in a pipe got a warning: %s", said)
	}
	bash(`cat key.pub | report out -verify -pub /dev/stdin -expect <(enqueue sweep.yaml -dry-run -digests)`).Want(0, "its requests are those")
	bash(`report out -verify -pub <(yes | head -c 9000000)`).Want(2, "larger than the limit of 8MiB")
	bash(`report out -verify -expect <(yes "# $(seq -s ' ' 99)" | head -c 17000000)`).Want(2, "comments and empty lines are over the limit")

	// Opening the pipe to write returns once report has opened it to read.
	process := u.Start("report", "out", "-verify", "-pub", u.pipe("silent"))
	writer, err := os.OpenFile(u.Path("silent"), os.O_WRONLY, 0)
	u.must(err)
	process.Stop(os.Interrupt).Want(2, "interrupted while reading silent")
	u.must(writer.Close())
}

func TestWithNoHomeTheMessageNamesTheKey(t *testing.T) {
	u := newUser(t)
	sweep, home := u.oneTrial(), u.Write("a-file", "")
	u.Env = append(u.Env, "XDG_CONFIG_HOME=", "HOME="+home)
	u.Run("enqueue", sweep).Want(2, "your signing key "+home, "harness.key cannot be made", "-key FILE")
	u.Run("enqueue", "-keygen", "a-file/key").Want(2, "the key a-file/key cannot be made")
	u.Env = append(u.Env, "HOME=")
	u.Run("enqueue", sweep).Want(2, "signing key", "-key FILE")
}

func TestAKeyThatOthersCanReadGetsAWarning(t *testing.T) {
	u := newUser(t)
	sweep := u.oneTrial()
	u.Run("enqueue", "-keygen", "key").Want(0)
	if said := u.Run("enqueue", sweep, "-key", "key").Want(0).Stderr; strings.Contains(said, "warning") {
		t.Errorf("a private key got a warning: %s", said)
	}
	u.must(os.Chmod(u.Path("key"), 0o640))
	u.Run("enqueue", sweep, "-key", "key").Want(0, "warning: others can read the signing key key", "chmod 600 key")
}
