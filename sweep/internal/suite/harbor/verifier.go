package harbor

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

//go:embed verify.sh
var verifySh string

// clearRewards leaves a real /logs/verifier without the files that verify.sh reads or writes.
const clearRewards = `for folder in /logs /logs/verifier; do [ -d $folder ] && [ ! -L $folder ] || rm -f $folder; done
mkdir -p /logs/verifier && chmod 777 /logs/verifier && cd /logs/verifier && rm -rf reward.txt reward.json test-stdout.txt`

// clearTests keeps the folder itself, to which an image may have given a mode.
const clearTests = `[ -d /tests ] && [ ! -L /tests ] || rm -f /tests; mkdir -p /tests && rm -rf /tests/* /tests/.[!.]* /tests/..?*`

// verify returns the calls that follow the attempt.
func (t *task) verify() (calls []plan.Template, err error) {
	v := &t.Verifier
	for _, hook := range v.Collect {
		if !isMain(hook.Service) {
			return nil, errSeveralContainers
		}
		calls = append(calls, plan.Template{
			Kind: record.KindProject, User: hook.User.name, TimeMS: hook.Timeout.milliseconds(60_000),
			Steps: []string{t.logged("bash -c "+posix.Quote(hook.Command), "collect.txt")},
		})
	}
	prepare, inImage := chore(), false
	if v.separate() {
		if prepare, inImage, err = t.startVerifier(); err != nil {
			return nil, err
		}
	}
	script := clearRewards
	// With a user of its own, the attempt can be kept out of the folder altogether.
	private := v.User != t.Agent.User && !v.separate()
	if private {
		script += "\nchown 0 /logs /logs/verifier; chmod 755 /logs"
	}
	if inImage {
		prepare.Steps = append(prepare.Steps, script+"\nchmod +x /tests/test.sh")
		calls = append(calls, prepare)
	} else {
		tests, err := t.readFolder("tests")
		if err == nil && find(tests, "test.sh") < 0 {
			err = errors.New("it has no tests/test.sh")
		}
		if err != nil {
			return nil, err
		}
		t.written = append(t.written, describe("tests", tests)...)
		prepare.Steps = append(prepare.Steps, script+"\n"+clearTests)
		calls = append(calls, prepare, t.deliver("/tests", tests, "test.sh"))
	}
	env, err := v.Env.pairs()
	const watchMS = 2000 // verify.sh watches for a second after the tests.
	settings := fmt.Sprintf("logs=/logs/verifier tests=/tests/test.sh shown=%d shared=%t private=%t\n",
		t.shownBytes(), !v.separate(), private)
	return append(calls, plan.Template{
		Kind: record.KindProject, User: v.User.name, Env: env, TimeMS: v.Timeout.milliseconds(harborMS) + watchMS,
		Steps: []string{settings + verifySh},
	}), err
}

// startVerifier returns the call that starts a separate verifier with the attempt's artifacts.
// It reports whether the verifier's image holds the tests.
func (t *task) startVerifier() (call plan.Template, inImage bool, err error) {
	e, folder, image := cmp.Or(t.Verifier.Environment, &t.Environment), "environment", t.Environment.Image
	own := cmp.Or(t.Verifier.Environment, &environment{}).Image
	if inImage = own != "" || t.folder.Has("tests/Dockerfile") || t.folder.Has("tests/docker-compose.yaml"); inImage {
		folder, image = "tests", own
	}
	artifacts, err := t.artifacts()
	if err == nil {
		call, err = t.start(e, folder, image, t.Verifier.phase)
	}
	if err != nil {
		return call, inImage, err
	}
	for _, a := range artifacts {
		if call.Sandbox.Carry = append(call.Sandbox.Carry, a.path); len(a.exclude) > 0 {
			call.Steps = append(call.Steps, a.prune())
		}
	}
	return call, inImage, nil
}

// prune returns a command that removes a carried folder's excluded files. As in tar, a pattern may start at any depth.
func (a artifact) prune() string {
	var tests []string
	for _, pattern := range a.exclude {
		pattern = strings.TrimPrefix(pattern, "./")
		tests = append(tests, "-path "+posix.Quote("./"+pattern), "-path "+posix.Quote("./*/"+pattern))
	}
	return fmt.Sprintf(`! cd %s 2>/dev/null || find . \( %s \) -prune -exec rm -rf {} +`, posix.Quote(a.path), strings.Join(tests, " -o "))
}
