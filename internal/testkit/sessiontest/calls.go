package sessiontest

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func steps(a *tester) {
	a.prints("pwd; ls -A; cat", a.spec.Workdir+"\n")
	result := a.expect(record.Request{
		Files:     []record.File{{Path: "deep/er/in", Content: "one\n"}},
		Steps:     []string{"cat deep/er/in | tee out", "echo two; echo aside >/dev/stderr; exit 3", "echo three >never"},
		Artifacts: []string{"never", "out", "deep/er/in"},
	}, record.EndExit)
	if len(result.Steps) != 2 || result.Steps[0].Output != (record.Output{Stdout: "one\n"}) ||
		result.Steps[1].Output != (record.Output{ExitCode: 3, Stdout: "two\n", Stderr: "aside\n"}) {
		a.Errorf("the steps are %+v", result.Steps)
	}
	if files := result.Artifacts; len(files) != 2 || files[0] != (record.File{Path: "out", Content: "one\n"}) {
		a.Errorf("the artifacts are %#v", files)
	}
	for step, code := range map[string]int{"exit 124": 124, "exit 137": 137, "no-such-program": 127, "echo 'unclosed": 2} {
		if result := a.expect(command(step), record.EndExit); result.Last().ExitCode != code {
			a.Errorf("%q exited with %d", step, result.Last().ExitCode)
		}
	}
	a.prints("mkdir sub; cd sub; export KEPT=1; umask 777", "")
	a.prints(`pwd; echo "${KEPT-unset}"`, a.spec.Workdir+"\nunset\n")
	a.expect(record.Request{}, record.EndOK)
}

func exactBytes(a *tester) {
	random := make([]byte, outputBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it never fails
	for name, content := range map[string]string{
		"empty": "", "-n": "-n", "it's $HOME `x` *\n": "%s\\n\\\\ 'a'\r\n\n\n", "caf\u00e9/\xff": "\x00\x01\x1e\x81\xff7", "random": string(random),
	} {
		a.expect(writing(name, "to be replaced"), record.EndOK)
		a.expect(writing(name, content), record.EndOK)
		a.holds(name, content)
		a.prints("cat './"+strings.ReplaceAll(name, "'", `'\''`)+"'", content)
	}
	if result := a.expect(command("cat random >&2"), record.EndOK); string(result.Last().Stderr) != string(random) {
		a.Error("stderr was changed on its way")
	}
}

func paths(a *tester) {
	a.prints(`mkdir dir && echo inside >dir/file && mkfifo fifo && ln -s /etc/passwd absolute && ln -s .. up &&
		ln -s /tmp scratch && ln -s /tmp/new dangling && ln -s /dev/zero device && ln -s loop loop && ln -s absolute twice &&
		ln -s dir/file friendly && ln -s "$PWD/dir" folder && echo x >locked && chmod 0 locked`, "")
	for _, name := range []string{
		"", ".", "../tmp/x", "dir/../../tmp/x", "/tmp/x", "/etc/passwd", a.spec.Workdir + "-beside/x", "zero\x00byte",
		"absolute", "up/etc/passwd", "scratch/x", "dangling", "device", "loop", "twice", "fifo", "dir", "locked",
	} {
		write := writing(name, "x")
		write.Steps = []string{"echo ran"}
		for _, request := range []record.Request{write, reading(name)} {
			result := a.call(request).Result
			if result.Outcome != providers.OutcomeRefused || result.OutcomeDetail == "" || len(result.Steps)+len(result.Artifacts) > 0 {
				a.Errorf("%q was not refused: %+v", name, result)
			}
		}
	}
	a.prints("test ! -e /tmp/x && test ! -e /tmp/new", "")
	for _, name := range []string{"friendly", "folder/file", "./dir/../dir//file", a.spec.Workdir + "/dir/file"} {
		a.expect(writing(name, name), record.EndOK)
		a.holds("dir/file", name)
		a.holds(name, name)
	}
	if result := a.call(command("echo \x00")).Result; result.Outcome != providers.OutcomeRefused {
		a.Errorf("a command with a zero byte was not refused: %+v", result)
	}
}

func cancellation(a *tester) {
	a.goesOn()
	ctx, cancel := context.WithCancel(a.Context())
	defer time.AfterFunc(300*time.Millisecond, cancel).Stop()
	if _, err := a.try(ctx, command("sleep 600")); err == nil || providers.AsFault(err).Kind != providers.Cancelled {
		a.Fatalf("want a cancelled fault, got %v", err)
	}
	a.isOver()
}

func refusals(a *tester) {
	for name, change := range map[string]func(*providers.SessionSpec){
		"another image":     func(s *providers.SessionSpec) { s.Needs.Image = "example.test/other" },
		"a higher floor":    func(s *providers.SessionSpec) { s.Needs.MinIsolation = a.room.Traits().Isolation + 1 },
		"a relative folder": func(s *providers.SessionSpec) { s.Workdir = "work" },
		"the root folder":   func(s *providers.SessionSpec) { s.Workdir = "/" },
	} {
		spec := a.spec
		change(&spec)
		session, err := a.room.OpenSession(a.Context(), spec)
		if err == nil {
			a.Error(name, "was accepted", session.Close())
		} else if fault, ok := errors.AsType[*providers.FaultError](err); !ok || fault.Kind != providers.Refused || fault.Ran {
			a.Errorf("%s: want a refusal, got %v", name, err)
		}
	}
}
