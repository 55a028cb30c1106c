//go:build unix

package sweep_test

import (
	"os"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	script = "#!/bin/sh\necho \"$@\"\n"
	// module is the least WASI command: a memory, and a _start that does nothing.
	module = "\x00asm\x01\x00\x00\x00" + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x05\x03\x01\x00\x01" +
		"\x07\x13\x02\x06memory\x02\x00\x06_start\x00\x00" + "\x0a\x04\x01\x02\x00\x0b"
)

var programs = files{
	"sim": script, "bin/a": script, "bin/b": script, "train.py": "print(1)\r\n", "sim.wasm": module, "mods/a.wasm": module,
	"data.csv": "a\r\n1\r\n", "check.py": "print('secret checker')", "answers.json": `"secret answers"`,
}

// writeCommand is write with the programs, of which those that are the script may be run.
func writeCommand(t *testing.T, text string, more ...files) string {
	t.Helper()
	more = append([]files{programs}, more...)
	path := write(t, text, more...)
	for _, tree := range more {
		for name, content := range tree {
			if content == script {
				if err := os.Chmod(beside(path, name), 0o700); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	return path
}

func request(t *testing.T, s *sweep.Sweep, trial int, stage record.Stage) *record.Request {
	t.Helper()
	r, err := s.Plan.Request(trial, stage, 0, "")
	if err != nil || !r.WellFormed() || s.Plan.CheckFiles() != nil {
		t.Fatalf("a bad request: %v, %v", err, s.Plan.CheckFiles())
	}
	return r
}

// listing names a request's files, with a star after each that is executable.
func listing(r *record.Request) string {
	var all []string
	for _, file := range r.Files {
		if file.Executable {
			file.Path += "*"
		}
		all = append(all, file.Path)
	}
	return strings.Join(all, " ")
}

func TestCommands(t *testing.T) {
	const kp = "\nparameters: {kp: [2.5]}"
	for _, c := range []struct {
		text, argv, files string
		language          record.Language
	}{
		{"command: ./sim --gain=${kp} 'a  b'" + kp, "./sim|--gain=2.5|a  b", "sim*", record.Command},
		{`command: [./sim, 1.50, True, null, 007, "", "$${kp}", "${args}"]` + kp + "\nseeds: [7]", "./sim|1.50|True|null|007||${kp}|--kp=2.5|--seed=7", "sim*", record.Command},
		{"command: python3 train.py ${params}" + kp, "python3|train.py|" + plan.ParamsFile, "train.py " + plan.ParamsFile, record.Command},
		{"command: python3 -u ./train.py\nfiles: [train.py, data.csv, bin]", "python3|-u|train.py", "train.py bin/a* bin/b* data.csv", record.Command},
		{"command: bin/a train.py", "./bin/a|train.py", "bin/a* train.py", record.Command},
		{"command: ./sim generated.py", "./sim|generated.py", "sim*", record.Command},
		{"command: /usr/bin/env", "/usr/bin/env", "", record.Command},
		{"command: bin/${v}\nfiles: bin\nparameters: {v: [b, a]}", "bin/b", "bin/a* bin/b*", record.Command},
		{"command: ./${name} ${args}\ncandidates: {files: bin}" + kp, "./a|--kp=2.5", "a*", record.Command},
		{"command: ./sim ${k}\nparameters: {k: ['a b; $(false) ${k}']}", "./sim|a b; $(false) ${k}", "sim*", record.Command},
		{"command: ./sim ${args}\ncandidates: [{a: 1}, {b: 2}]", "./sim|--a=1", "sim*", record.Command},
		{"program: sim.wasm\nfiles: [train.py, trial.js]" + kp, "sim.wasm|--kp=2.5", "sim.wasm train.py trial.js", record.WASI},
		{"command: ./sim.wasm -v\nseeds: 2", "sim.wasm|-v", "sim.wasm", record.WASI},
		{"candidates: {files: mods}" + kp, "a.wasm|--kp=2.5", "a.wasm", record.WASI},
		{"command: ./${name} -v\ncandidates: {files: mods}", "a.wasm|-v", "a.wasm", record.WASI},
	} {
		t.Run(c.text, func(t *testing.T) {
			s := mustLoad(t, writeCommand(t, c.text))
			r := request(t, s, 0, record.StageProgram)
			equal(t, "request", []any{strings.Join(r.Argv, "|"), listing(r), s.Plan.Program.Language, r.Steps}, []any{c.argv, c.files, c.language, []string{"exec"}})
			equal(t, "notices", s.Notices, nil)
		})
	}
}
