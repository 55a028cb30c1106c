//go:build unix

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// systemPython is one that root's sandboxes can reach too.
const systemPython = "/usr/bin/python3"

// twoBubblewraps writes a rooms file with two bubblewrap rooms.
func (u user) twoBubblewraps() string {
	u.TB.Helper()
	room := testbed.Bubblewrap(u.TB)
	return u.rooms(nil, room, renamed(room, "bubblewrap-2"))
}

// activate puts a virtual environment first on the user's PATH.
func (u user) activate(venv string) {
	u.Env = append(u.Env, "PATH="+venv+"/bin:"+os.Getenv("PATH"))
}

// newVenv activates an empty virtual environment below a folder, and returns its site-packages.
func (u user) newVenv(below string) string {
	u.TB.Helper()
	folder, err := os.MkdirTemp(below, "fanseal venv-")
	u.must(err)
	u.TB.Cleanup(func() { u.must(os.RemoveAll(folder)) })
	venv := folder + "/.venv"
	u.must(exec.Command(need.Program(u.TB, systemPython), "-m", "venv", "--without-pip", venv).Run())
	u.must(exec.Command("chmod", "-R", "a+rX", folder).Run())
	u.activate(venv)
	packages, err := filepath.Glob(venv + "/lib/*/site-packages")
	u.must(err)
	return packages[0]
}

// install writes a file that a sandbox may read.
func (u user) install(packages, name, content string) {
	u.TB.Helper()
	path := filepath.Join(packages, name)
	u.must(os.MkdirAll(filepath.Dir(path), 0o755))
	u.must(os.WriteFile(path, []byte(content), 0o644))
	u.must(exec.Command("chmod", "-R", "a+rX", packages).Run())
}

func TestScientificPythonFitsTheDefaultMemory(t *testing.T) {
	u := newUser(t)
	u.activate(need.Env(t, "FANSEAL_TEST_VENV", "a Python with numpy, scipy, pandas and matplotlib"))
	u.Write("programs/plot.py", `import os
import pandas, scipy.signal, matplotlib.pyplot as plt
import numpy as np

frame = pandas.DataFrame({"wave": np.sin(np.arange(2000) / 50)})
frame["smooth"] = scipy.signal.savgol_filter(frame["wave"], 51, 3)
frame.plot()
plt.savefig("plot.png")
assert os.path.getsize("plot.png") > 10_000
untouched = np.empty(2 << 30, np.uint8)
untouched[0] = 1
`)
	sweep := u.Write("sweep.yaml", "candidates: {files: programs/*.py}\nlimits: {time: 2m}\n")
	u.Run("enqueue", sweep, "-rooms", u.twoBubblewraps(), "-bundle", "out").Want(0)
	u.wantOutcomes("name", map[string]string{"plot.py": "agreed"})
}

func TestAddressSpaceIsNotMemory(t *testing.T) {
	u := newUser(t)
	u.Write("programs/mapped.py", "import mmap\nspace = mmap.mmap(-1, 2 << 30, flags=mmap.MAP_PRIVATE)\nspace[-1] = 1\n")
	u.Write("programs/zeroed.py", "print(bytes(1 << 30)[-1])\n")
	u.Write("programs/threads.py", `import threading
gate = threading.Barrier(60)
for _ in range(60):
    threading.Thread(target=gate.wait, daemon=True).start()
`)
	u.Write("programs/hog.py", "import time\nkept = b'x' * (1 << 30)\ntime.sleep(600)\n")
	sweep := u.Write("sweep.yaml", "candidates: {files: programs/*.py}\nlimits: {time: 2m}\n")
	u.Run("enqueue", sweep, "-rooms", u.twoBubblewraps(), "-bundle", "out").Want(0)
	u.wantOutcomes("name", map[string]string{"mapped.py": "agreed", "zeroed.py": "agreed", "threads.py": "agreed", "hog.py": "failed memory"})
}

func TestAVirtualEnvironmentInTheTemporaryFolder(t *testing.T) {
	u := newUser(t)
	rooms := u.twoBubblewraps()
	u.install(u.newVenv("/tmp"), "mine.py", "answer = 42\n")
	u.Write("attempt.jsonl", `{"run": "echo left >/tmp/over; rm -rf /tmp/fanseal*; ls /tmp/over"}
{"run": "[ ! -e /tmp/over ] && python3 -c 'import mine; print(mine.answer)' >answer"}
`)
	u.Write("check.py", "import json, mine\nprint(json.dumps({'right': int(submission['answer']) == mine.answer}))\n")
	sweep := u.Write("sweep.yaml", "task: {outputs: [answer]}\ncandidates: {files: attempt.jsonl}\nchecker: check.py\npass: right\nlimits: {time: 2m}\n")
	if said := u.Run("enqueue", sweep, "-rooms", rooms, "-bundle", "out").Want(0).Stderr; strings.Contains(said, "sessions") {
		t.Error(said)
	}
	if got := u.Report("out").Candidates[0]; got.Passed != 1 {
		t.Errorf("the attempt did not pass: %+v", got)
	}
}

func TestTheEnvironmentCoversInstalledPackages(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	rooms := u.Write("rooms.yaml", "rooms: [{name: a, provider: bubblewrap, languages: [python]}]")
	// Each call makes a virtual environment in a new folder, as a nightly job does.
	check := func(version, ownModule string) (environment, said string) {
		packages := u.newVenv("/var/tmp")
		u.install(packages, "numpy/__init__.py", "")
		u.install(packages, "numpy-"+version+".dist-info/RECORD", "numpy/__init__.py,sha256=same,0\n../../../bin/f2py,sha256="+packages+",1\n")
		u.install(packages, "mine.py", ownModule)
		result := u.Run("worker", "-check", "-rooms", rooms).Want(0, "environment: sha256:")
		return regexp.MustCompile(`environment: \S+`).FindString(result.Stdout), result.Stderr
	}
	first, said := check("2.3.0", "n = 1")
	if !strings.Contains(said, "compileall") {
		t.Errorf("packages without bytecode got no notice: %s", said)
	}
	if again, _ := check("2.3.0", "n = 1"); again != first {
		t.Errorf("the same packages gave %s and %s", first, again)
	}
	if newer, _ := check("2.5.0", "n = 1"); newer == first {
		t.Error("another version of numpy gave the same digest")
	}
	if edited, _ := check("2.3.0", "n = 2"); edited == first {
		t.Error("an edited module gave the same digest")
	}
}
