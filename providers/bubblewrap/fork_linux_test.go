package bubblewrap

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	// usualImports lets the programs of a table share a server. The call ends what is imported ahead.
	usualImports = "import atexit, gc, os, signal, sys\nint()\n"
	noisy        = "class Noisy:\n    def __del__(self): print('gone', os.sep)\n"
)

func TestForkedRunIsLikeAFreshOne(t *testing.T) {
	room := openPython(t, newVenv(t, nil))
	for _, c := range []struct {
		name, source string
		// want is part of stdout, stderr or the output, and shows that the program got as far as it should.
		want string
		exit int
	}{
		{"unfinished line", "print('end', end='')", "end", 0},
		{"exit code", "print('end', end=''); sys.exit(3)", "end", 3},
		{"exit with no names left", "del __file__; globals().pop('__cached__', 0); sys.exit(3)", "", 3},
		{"large exit code", "sys.exit(258)", "", 2},
		{"exit with words", "sys.exit('why')", "why", 1},
		{"exit that is false", "class Empty(SystemExit):\n    def __len__(self): return 0\nraise Empty(4)", "", 4},
		{"exit at once", "print('lost', end=''); os._exit(5)", "", 5},
		{"exception", "def f(): 1 / 0\ntry: f()\nfinally: raise KeyError(1)", "ZeroDivisionError", 1},
		{"recursion", "def f(): f()\nf()", "RecursionError", 1},
		{"syntax", "def", "SyntaxError", 1},
		{"exit handlers", "atexit.register(print, 'last'); atexit.register(print, 'first')", "first\nlast", 0},
		{"finalizer", noisy + "kept = Noisy()", "gone /", 0},
		{"finalizer in a library", noisy + "signal.kept = Noisy()", "gone", 0},
		{"frozen objects", "out = open(1, 'w', closefd=False); out.write('kept'); gc.freeze()", "kept", 0},
		{"generator", "def g():\n    try: yield\n    finally: print('closed')\nkept = g(); next(kept)", "closed", 0},
		{"weak reference", "import functools, weakref\nkept = {1}; sys.ref = weakref.ref(kept, functools.partial(eval('lambda write, ref: write(1, b\"dead\")', {}), os.write))", "dead", 0},
		{"unflushed file", "out = open('out', 'w'); out.write('kept')", "kept", 0},
		{"closed file", "with open('out', 'w') as out: out.write('kept')", "kept", 0},
		{"C's buffer", "import ctypes; ctypes.CDLL(None).printf(b'native')", "native", 0},
		{"native exit handler", "import ctypes; c = ctypes.CDLL(None); c.strdup.restype = ctypes.c_void_p\n" +
			"c.__cxa_atexit(c.puts, ctypes.c_void_p(c.strdup(b'native')), None); ctypes.CDLL('libresolv.so.2')", "native", 0},
		{"another stdout", "sys.stdout = open(1, 'w', closefd=False); print('kept')", "kept", 0},
		{"no stdout", "sys.stdout = sys.__stdout__ = None", "", 0},
		{"closed stdout", "print('lost', end=''); os.close(1)", "Bad file descriptor", 120},
		{"threads", "import threading as t\nt.Thread(target=t.Event().wait, daemon=True).start()\n" +
			"t.Thread(target=lambda: (t.main_thread().join(), print('late'))).start()", "late", 0},
		{"fork", "if os.fork(): print(os.wait()[1] >> 8)\nelse: sys.exit(7)", "7", 0},
		{"multiprocessing", "import multiprocessing as m\ndef f(n): return n * n\nif __name__ == '__main__':\n" +
			"    for way in 'fork', 'spawn':\n        with m.get_context(way).Pool(1) as pool: print(pool.map(f, [3]))", "[9]\n[9]", 0},
		{"handled signal", "signal.signal(signal.SIGALRM, lambda *_: print('rang')); signal.raise_signal(signal.SIGALRM)", "rang", 0},
		{"fatal signal", "os.abort()", "", 134},
		{"interrupt", "sys.excepthook = lambda *_: print('stop'); signal.raise_signal(signal.SIGINT)", "stop", 130},
		{"surroundings", "print(sys.argv, sys.path, sys.flags, __file__, dir(), dir(sys), sorted(os.environ.items()), hash('a'), repr(sys.stdin.read()), sys.gettrace())\n" +
			"print(os.getcwd(), os.listdir(), os.listdir('/proc/self/fd'), os.umask(0), os.uname(), os.statvfs('/tmp').f_blocks, os.statvfs('/dev/shm').f_blocks)\n" +
			"print([line for line in open('/proc/self/status') if line.startswith(('Uid', 'Gid', 'Cap', 'SigB', 'SigI', 'SigC', 'NoNew', 'Seccomp'))])\n" +
			"print(open('/proc/self/limits').read(), open('/proc/self/oom_score_adj').read())", "CapEff", 0},
		{"loopback", "import socket\nwith socket.create_server(('127.0.0.1', 0)) as s, socket.create_connection(s.getsockname()): print(socket.if_nameindex())", "lo", 0},
	} {
		inBothForms(t, c.name, usualImports+c.source, nil, func(t *testing.T, job providers.Job) {
			if strings.HasSuffix(c.name, " file") {
				job.Request.Outputs = []string{"out"}
			}
			result := room.asFresh(t, job, true).Result
			all := result.Last().Stdout + result.Last().Stderr
			for _, file := range result.Artifacts {
				all += file.Content
			}
			if result.Last().ExitCode != c.exit || !strings.Contains(string(all), c.want) {
				t.Errorf("want exit %d and %q, got %+v", c.exit, c.want, result)
			}
		})
	}

	t.Run("seeded noise", func(t *testing.T) {
		room.asFresh(t, programWith(t, plan.MathPortable, "import random\nprint(random.random())"), true)
	})

	for _, c := range []struct {
		name, source string
		change       func(*testing.T, *providers.Job)
		want         record.Ending
	}{
		{"time", "while True: pass", func(_ *testing.T, job *providers.Job) { job.Request.TimeoutMS = 100 }, record.EndTimeout},
		{"memory", "kept = b'x' * (100 << 20); signal.pause()", func(_ *testing.T, job *providers.Job) { job.MemoryBytes = 32 << 20 }, record.EndMemory},
		{"large file", "print(open('big').read())", func(t *testing.T, job *providers.Job) { conformance.LargeFile(t, job, "text") }, record.EndOK},
		{"missing script", "", func(_ *testing.T, job *providers.Job) { job.Request.Argv[1] = "nowhere/../x.py" }, record.EndExit},
	} {
		t.Run(c.name, func(t *testing.T) {
			job := pythonCommand(t, usualImports+c.source)
			c.change(t, &job)
			if answer := room.asFresh(t, job, true); answer.Ending != c.want {
				t.Errorf("want %s, got %+v", c.want, answer)
			}
		})
	}
}

func TestLibrariesAreForkedOnlyIfNoRunCouldTell(t *testing.T) {
	cases := []struct {
		library, source string
		files           []string
		forked          bool
		notice          string
	}{
		{library: "plain", forked: true},
		{library: "grumbles", source: "import sys; sys.stderr.write('no fonts\\n')", forked: true},
		{library: "caches", source: "import os; os.mkdir('/tmp/cache'); open('/tmp/cache/fonts', 'w').close()\ndef show(): return os.listdir('/tmp/cache')", forked: true},
		{library: "shadowed", files: []string{"shadowed.py\ndef show(): return 'mine'"}, forked: true},

		{library: "uses_shadowed", source: "from colorsys import ONE_THIRD\ndef show(): return ONE_THIRD", files: []string{"colorsys.py\nONE_THIRD = 'mine'"}},
		{library: "configured", source: "import os; found = os.path.exists('settings')\ndef show(): return found", files: []string{"settings\n"}},
		{library: "broken", source: "1 / 0"},

		{library: "prints", source: "print('hello')", notice: "prints"},
		{library: "warns", source: "import warnings; warnings.warn('old', DeprecationWarning, stacklevel=2)", notice: "warns"},
		{library: "parses", source: "import sys; words = sys.argv[:]\ndef show(): return words", notice: "command line"},
		{library: "threads", source: "import _thread, time; _thread.start_new_thread(time.sleep, (600,))", notice: "thread"},
		{library: "opens", source: "import os; os.open('/dev/null', 0)", notice: "open"},
		{library: "litters", source: "open('log', 'w').close()", notice: "work folder"},
		{library: "hoards", source: "with open('/tmp/hoard', 'w') as file: file.write('x' * (2 << 20))", notice: "/tmp"},
		{library: "shares", source: "import mmap; kept = mmap.mmap(-1, 4096)", notice: "shared memory"},
		{library: "native", source: "import ctypes; kept = ctypes.CDLL('libm.so.6')", notice: "native code"},
		{library: "draws", source: "import os; secret = os.urandom(8)", notice: "random"},
		{library: "seeds", source: "import random; random.seed(1)", notice: "random"},
	}
	libraries := map[string]string{}
	for _, c := range cases {
		libraries[c.library] = "def show(): return 'installed'\n" + c.source
	}
	room := openPython(t, newVenv(t, libraries))
	for _, c := range cases {
		t.Run(c.library, func(t *testing.T) {
			room.notices.Reset()
			room.servers.said = nil
			room.asFresh(t, pythonProgram(t, fmt.Sprintf("import %s as library\nprint(library.show())", c.library), c.files...), c.forked)
			said := room.notices.String()
			if (said == "") != (c.notice == "") || !strings.Contains(said, c.notice) || strings.Count(said, "\n") > 1 {
				t.Errorf("want a notice with %q, got %q", c.notice, said)
			}
		})
	}

	t.Run("a variable of the job's", func(t *testing.T) {
		for pair, forked := range map[string]bool{"OMP_NUM_THREADS=2": true, "OMP_NUM_THREADS=3": true, "MPLBACKEND=svg": true, "MPLBACKEND=module://x": false, "PYTHONPATH=.": false} {
			job := pythonProgram(t, "import os, plain\nprint(sorted(os.environ.items()))")
			job.Request.Env = []string{pair}
			room.asFresh(t, job, forked)
		}
	})
	t.Run("a script that names its interpreter", func(t *testing.T) {
		for line, forked := range map[string]bool{"#!/usr/bin/env python3": true, "#!/usr/bin/python3 -O": false} {
			job := pythonCommand(t, line+"\nimport sys\nprint(sys.argv, sys.path, __file__, __debug__)")
			job.Request.Argv, job.Request.Files[0].Executable = []string{"./x.py", "a b"}, true
			if answer := room.asFresh(t, job, forked); answer.Ending != record.EndOK {
				t.Errorf("%s gave %+v", line, answer.Result)
			}
		}
	})
	t.Run("an option of Python's", func(t *testing.T) {
		job := pythonCommand(t, "import plain")
		job.Request.Argv = []string{"python3", "-O", "x.py"}
		room.run(t, job, false)
	})
}

// differs checks that no word which a job prints is the same in a second run.
func (r pythonRoom) differs(t *testing.T, job providers.Job) {
	t.Helper()
	first, second := strings.Fields(r.prints(t, job)), strings.Fields(r.prints(t, job))
	if len(first) == 0 || slices.ContainsFunc(first, func(word string) bool { return slices.Contains(second, word) }) {
		t.Errorf("two runs printed %q and %q", first, second)
	}
}

func TestNothingPassesBetweenForkedRuns(t *testing.T) {
	// The library notes where it was loaded.
	const witness = "import os\nvisits = []\nnamespaces = {kind: os.readlink('/proc/self/ns/' + kind) for kind in 'ipc mnt net pid user uts'.split()}"
	room := openPython(t, newVenv(t, map[string]string{"witness": witness}))

	inBothForms(t, "randomness", "import multiprocessing, random, secrets, tempfile, uuid\n"+
		"print(random.random(), secrets.token_hex(), tempfile.mktemp(), uuid.uuid4(), multiprocessing.current_process().authkey.hex())", nil,
		func(t *testing.T, job providers.Job) { room.differs(t, job) })

	traces, err := os.ReadFile("testdata/leave.py")
	need.NoError(t, err)
	inBothForms(t, "traces", string(traces), nil, func(t *testing.T, job providers.Job) {
		for range 2 {
			const want = "found:\nleft: module file process POSIX-memory socket\n"
			if got := room.prints(t, job); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})

	walls, err := os.ReadFile("testdata/walls.py")
	need.NoError(t, err)
	inBothForms(t, "walls", string(walls), nil, func(t *testing.T, job providers.Job) {
		if got := room.prints(t, job); got != "reached:\n" {
			t.Error(got)
		}
	})

	// A run starts with all that its server holds.
	const search = `import re
int()
with open('/proc/self/maps') as maps, open('/proc/self/mem', 'rb') as memory:
    spans = [[int(end, 16) for end in line.split()[0].split('-')] for line in maps if line.split()[1] == 'rw-p']
    def holds(start, end): return memory.seek(start) and re.search(b'pass[w]ord', memory.read(end - start))
    print(any(holds(*span) for span in spans))
`
	inBothForms(t, "memory", search, nil, func(t *testing.T, job providers.Job) {
		telling := pythonProgram(t, search+"kept = 'password'")
		if job.Language == record.Command {
			telling = pythonCommand(t, search)
			telling.Request.Argv[2] = "password"
		}
		if got := room.prints(t, telling) + room.prints(t, job); got != "True\nFalse\n" {
			t.Errorf("a run with a secret, and then one without, found it: %q", got)
		}
	})

	const mine = "mine.py\nimport os, witness\nwitness.visits.append(os.readlink('/proc/self/ns/pid') == witness.namespaces['pid'])"
	inBothForms(t, "a job's module", "import mine, witness\nprint('in the server:', witness.visits)", []string{mine}, func(t *testing.T, job providers.Job) {
		for range 2 {
			if got := room.prints(t, job); got != "in the server: [False]\n" {
				t.Error(got)
			}
		}
	})
}

// The audit event comes once the exit handlers have run, and so only where the interpreter is taken apart.
func TestForkedRunEndsEarlyIfNothingIsLeftToDo(t *testing.T) {
	room := openPython(t, newVenv(t, nil))
	const watch = usualImports + "with open('done', 'w') as closed: pass\n" +
		"sys.addaudithook(lambda event, _, write=os.write: event.endswith('State_Clear') and write(1, b'taken apart'))\n"
	for source, want := range map[string]string{"": "", "kept = open('done')": "taken apart"} {
		inBothForms(t, want, watch+source, nil, func(t *testing.T, job providers.Job) {
			if got := room.prints(t, job); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestForkedScience(t *testing.T) {
	room := openPython(t, need.Env(t, "FANSEAL_TEST_VENV", "a Python with numpy"))
	const imports = "import numpy as np\n"
	room.differs(t, pythonProgram(t, imports+"print(np.random.rand(), np.random.normal(), np.random.default_rng().random(), np.random.get_bit_generator().seed_seq.entropy)"))
	room.asFresh(t, pythonProgram(t, imports+"np.random.seed(1); a = np.random.rand(40, 40); print(np.linalg.det(a @ a).hex(), np.ones(1) / 0)"), true)
}

func TestFreshInterpretersWhereNamespacesCannotNest(t *testing.T) {
	venv := newVenv(t, nil)
	shim := "#!/bin/sh\nexec " + need.Program(t, "bwrap") + ` --disable-userns "$@"`
	need.NoError(t, errors.Join(os.WriteFile(venv+"/bin/bwrap", []byte(shim), 0o755), os.Chmod(venv+"/bin/bwrap", 0o755)))
	room := openPython(t, venv)
	for _, source := range []string{"import os", "import sys"} {
		if answer := room.run(t, pythonProgram(t, source), false); answer.Ending != record.EndOK {
			t.Errorf("got %+v", answer)
		}
	}
	if said := room.notices.String(); strings.Count(said, errNoNamespaces.Error()) != 1 {
		t.Errorf("the room said %q", said)
	}
}

// ownProcesses returns the processes below this one, less those that have ended.
func ownProcesses() []string {
	return slices.DeleteFunc(descendants(strconv.Itoa(os.Getpid())), func(pid string) bool {
		line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		return len(line) == 0
	})
}

// A killer kills the fork server once its run prints.
type killer struct{}

func (killer) Write(data []byte) (int, error) {
	// The server is the first Python below this process.
	for _, pid := range ownProcesses() {
		if name, _ := os.ReadFile("/proc/" + pid + "/comm"); strings.HasPrefix(string(name), "python") {
			id, _ := strconv.Atoi(pid)
			return len(data), syscall.Kill(id, syscall.SIGKILL)
		}
	}
	return len(data), nil
}

func TestKilledServerIsTheRoomsFault(t *testing.T) {
	room := openPython(t, newVenv(t, nil))
	job := pythonProgram(t, usualImports+"os.write(1, b'running'); signal.pause()")
	job.Stdout = killer{}
	answer, err := room.Run(t.Context(), job)
	if fault, ok := errors.AsType[*providers.FaultError](err); !ok || fault.Kind != providers.Broken || !strings.Contains(err.Error(), "fork server") {
		t.Errorf("got %+v and the error %v", answer, err)
	}
	hostedtest.Eventually(t, "a new server takes over", func() bool {
		answer, err := room.Run(t.Context(), pythonProgram(t, usualImports))
		need.NoError(t, err)
		return isForked(answer)
	})
}

func TestForkServersAreBoundedAndEndWithTheRoom(t *testing.T) {
	before := ownProcesses()
	room := openPython(t, newVenv(t, nil))
	for _, module := range []string{"os", "sys", "time", "math", "errno", "stat"} {
		room.prints(t, pythonProgram(t, "import "+module+"\nimport signal\nif not __import__('os').fork(): signal.pause()"))
	}
	// A server and its bwrap each have its command line.
	hostedtest.Eventually(t, "the oldest servers end", func() bool {
		own := ownProcesses()
		return len(slices.DeleteFunc(processes(startRunner), func(folder string) bool { return !slices.Contains(own, strings.TrimPrefix(folder, "/proc/")) })) == 2*4
	})
	all := ownProcesses()
	need.NoError(t, room.Close())
	for _, pid := range all {
		if line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(line) > 0 && !slices.Contains(before, pid) {
			t.Errorf("a process is left: %.100q", line)
		}
	}
}
