//go:build unix

package e2e_test

import (
	"cmp"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

// usePython makes one interpreter the user's, and returns it. FANSEAL_TEST_PYTHON names another than the system's.
func (u user) usePython() string {
	python := need.Program(u.TB, cmp.Or(os.Getenv("FANSEAL_TEST_PYTHON"), systemPython))
	u.activate(filepath.Dir(filepath.Dir(python)))
	return python
}

// unpack writes the files of an archive in testdata, and any more, and returns their names.
func (u user) unpack(archive string, more ...txtar.File) (names []string) {
	u.TB.Helper()
	parsed, err := txtar.ParseFile(filepath.Join("testdata", archive))
	u.must(err)
	for _, file := range append(parsed.Files, more...) {
		u.Write(file.Name, string(file.Data))
		names = append(names, file.Name)
	}
	return names
}

// outputsByName returns the outputs of the bundle "out", by the name of their candidate file.
func (u user) outputsByName() map[string][]record.Output {
	u.TB.Helper()
	trials := u.Trials("out")
	outputs := map[string][]record.Output{}
	_, runs := u.read()
	for _, run := range runs {
		if name := trials[run.Trial].Params.Text("name"); run.Answer != nil {
			outputs[name] = append(outputs[name], run.Answer.Last())
		}
	}
	return outputs
}

func TestPythonProgramsRunAsUnderPython3(t *testing.T) {
	u := newUser(t)
	rooms, python := u.twoBubblewraps(), u.usePython()
	var programs, helpers []string
	for _, name := range u.unpack("python-programs.txtar",
		txtar.File{Name: "single/latin1.py", Data: []byte("#!/usr/bin/python\n# -*- coding: latin-1 -*-\nprint('caf\xe9')\n")},
		txtar.File{Name: "single/shift_jis.py", Data: []byte("# coding=shift_jis\r\nprint('\x93\xfa\x96\x7b\x95\x5c')\r\n")},
		txtar.File{Name: "single/notepad.py", Data: []byte("\ufeffif 1:\r\n\tprint('''a\r\nb''')")},
		txtar.File{Name: "single/no_coding_fails.py", Data: []byte("print('caf\xe9')\n")},
	) {
		if path.Dir(name) == "single" || path.Base(name) == "main.py" {
			programs = append(programs, name)
		} else {
			helpers = append(helpers, name)
		}
	}
	if len(programs) < 50 {
		t.Fatalf("there are only %d programs", len(programs))
	}
	sweep := u.Write("sweep.yaml", "candidates: {files: ['single/*.py', '**/main.py']}\nfiles: ["+strings.Join(helpers, ", ")+"]\nlimits: {time: 1m}\n")
	u.Run("enqueue", sweep, "-rooms", rooms, "-bundle", "out").Want(0)
	outputs := u.outputsByName()

	for _, program := range programs {
		plain := exec.CommandContext(t.Context(), python, program)
		plain.Dir, plain.Env = u.Dir, []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "TZ=UTC", "PYTHONHASHSEED=0"}
		stdout, err := plain.Output()
		if plain.ProcessState == nil {
			t.Fatal(err)
		}
		code := plain.ProcessState.ExitCode()
		if status := plain.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if strings.Contains(program, "fails") == (code == 0) {
			t.Errorf("%s: python3 itself exits %d", program, code)
		}
		copies := outputs[strings.TrimPrefix(program, "single/")]
		if len(copies) < 2 {
			t.Errorf("%s has %d runs", program, len(copies))
		}
		for _, got := range copies {
			if got.ExitCode != code || string(got.Stdout) != string(stdout) {
				t.Errorf("%s: exit %d and %q, but under python3 exit %d and %q\n%.1000s", program, got.ExitCode, got.Stdout, code, stdout, got.Stderr)
				break
			}
		}
	}
}

func TestAPythonCandidateAndItsProgram(t *testing.T) {
	u := newUser(t)
	rooms := u.twoBubblewraps()
	u.usePython()
	names := u.unpack("python-candidates.txtar")
	u.Run("enqueue", "sweep.yaml", "-rooms", rooms, "-bundle", "out").Want(0)
	outputs := u.outputsByName()
	for _, name := range names {
		if name, isCandidate := strings.CutPrefix(name, "subs/"); isCandidate && path.Base(name) == "main.py" {
			t.Run(path.Dir(name), func(t *testing.T) {
				if len(outputs[name]) < 2 {
					t.Errorf("it has %d runs", len(outputs[name]))
				}
				for _, got := range outputs[name] {
					if got.ExitCode != 0 || got.Stdout != "{\"passed\": true}\n" {
						t.Fatalf("exit %d and %q\n%.2000s", got.ExitCode, got.Stdout, got.Stderr)
					}
				}
			})
		}
	}
}

func TestAnUndeclaredHelperIsNotReplacedByItsNamesake(t *testing.T) {
	u := newUser(t)
	rooms := u.twoBubblewraps()
	u.usePython()
	u.writeAll(`-- sweep.yaml --
program: grade.py
candidates: {files: ["subs/*/main.py", "flat/*.py"]}
files: [util.py, subs/declared/util.py]
-- grade.py --
print(name)
-- util.py --
name = "the root's"
-- subs/declared/util.py --
name = "its own"
-- subs/module/util.py --
name = "not declared"
-- subs/package/util/__init__.py --
name = "not declared"
-- subs/package/main.py --
import os, util as u
name = u.name
-- flat/util.py --
name = "a rival"
`)
	for _, file := range []string{"subs/declared/main.py", "subs/module/main.py", "subs/alone/main.py", "flat/one.py"} {
		u.writeAll("-- " + file + " --\n\nfrom util import name")
	}
	u.Run("enqueue", "sweep.yaml", "-rooms", rooms, "-bundle", "out").Want(0, "module/main.py:2: its own module util is there, but is not among the files")
	u.wantStdout(2, map[string]string{"declared/main.py": "its own\n", "alone/main.py": "the root's\n", "one.py": "the root's\n"})
	for _, name := range []string{"module/main.py", "package/main.py"} {
		if got := u.outcomes("out", "name")[name]; got != "failed exit" {
			t.Errorf("%s, whose helper is not declared, %s", name, got)
		}
	}

	asProgram := u.Write("program.yaml", "program: subs/module/main.py\nfiles: util.py")
	u.Run("enqueue", asProgram, "-rooms", rooms, "-dry-run").Want(2, "its own module util is there")
}
