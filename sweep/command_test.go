//go:build unix

package sweep_test

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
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

// elfFile is the header of a 64-bit binary for a RISC-V processor.
func elfFile(system elf.OSABI, kind elf.Type) string {
	header, _ := binary.Append(nil, binary.LittleEndian, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1, byte(system)}, Type: uint16(kind), Machine: uint16(elf.EM_RISCV), Version: 1,
	})
	return string(header)
}

func TestOnlyWhatLinuxCanStartIsAProgram(t *testing.T) {
	for content, want := range map[string]string{
		elfFile(elf.ELFOSABI_NONE, elf.ET_EXEC):    "not executable; run chmod +x",
		elfFile(elf.ELFOSABI_FREEBSD, elf.ET_EXEC): "built for another system",
		elfFile(elf.ELFOSABI_NONE, elf.ET_REL):     "a library or an object file",
		elfFile(elf.ELFOSABI_NONE, elf.ET_DYN):     "a library or an object file",
		"\x7fELF\x02":                              "damaged",
		"\xcf\xfa\xed\xfe\x0c":                     "built for macOS, and rooms run Linux",
		"\xca\xfe\xba\xbe":                         "built for macOS",
		"MZ\x90\x00":                               "built for Windows",
		module:                                     "ends in .wasm",
		"#!/bin/sh\n":                              "not executable; run chmod +x",
		"#!/bin/sh\r\n":                            "ends in CRLF",
		"\ufeff#!/bin/sh\n":                        "byte order mark",
		"":                                         "has no #! line",
	} {
		refused(t, write(t, "name: a\ncommand: ./x", files{"x": content}), "sweep.yaml:2: ", want)
	}
}

func TestCommandMistakes(t *testing.T) {
	more := files{
		"bad.wasm": "text", "rows.csv": "a,b\n1,2\n1,2\n3,\n", "subs/sim": "", "mixed/a.wasm": module, "mixed/b.py": "",
		".venv/pyvenv.cfg": "", ".venv/bin/python": script, "outputs/want.npy": "", "start/a.jsonl": "",
	}
	const task = "\ntask: {}\ncandidates: {files: start}"
	long := strings.Repeat("x", 100<<10)
	for text, want := range map[string]string{
		"command:":                                "1: the command names no program",
		"command: ['', a]":                        "1: the command names no program",
		"command: ${args}":                        "1: the command names no program",
		"command: {a: b}":                         "1: the command names no program",
		"command:\n- ./sim\n- --a: b":             "3: this word of the command is not text",
		"command: [python3 train.py]":             "1: no program is named \"python3 train.py\"; give each word",
		"command: ./sim | tee log":                "1: no shell runs the command, so | does nothing",
		"command: API_KEY=hunter2 ./sim":          "1: no shell runs the command, so API_KEY= sets nothing; move it to env",
		"command: cd bin":                         "1: no shell runs the command, so there is no cd",
		"command: ./sim\nprogram: train.py":       "1: a sweep has a program or a command",
		"command: ./sim" + task:                   "1: a sweep has a command or a task",
		"comand: ./sim":                           `1: unknown key "comand"; did you mean "command"?`,
		"command: a" + strings.Repeat(" a", 1000): "1: the command has more words than the limit of 1000",

		"command: ./simm":                    `1: simm: file does not exist; did you mean "sim"?`,
		"command: ./bin":                     "1: bin is a folder",
		"command: python3 trian.py":          `1: trian.py: file does not exist; did you mean "train.py"?`,
		"command: python3 -u gone.py":        "1: gone.py: file does not exist",
		"command: sim":                       "1: sim would be looked for among the room's programs; write ./sim",
		"command: .venv/bin/python train.py": "1: .venv/bin/python belongs to a virtual environment",
		"command: bin/${v}\nparameters: {v: [a, b]}\nfiles: bin/a": `1: the command can start with "bin/b"`,
		"command: python3 check.py\nchecker: check.py":             "1: check.py belongs to the checker",
		"command: ./sim check.py\nchecker: check.py":               "1: check.py belongs to the checker",
		"command: ${name}\ncandidates: {files: bin}":               "1: a candidate would be looked for among the room's programs; write ./${name}",
		"command: ./sim ${name}\ncandidates: {files: subs}":        `2: sim and subs/sim would both be known as "sim"`,
		"command: ./sim\ncontrols: {must_pass: bin/a}\npass: ok":   "2: a control takes a candidate file's place",
		"program: sim": "1: sim is not a program; its name must end in .js, .mjs, .ts, .py or .wasm, and any other runs as command: ./sim ${args}",

		"program: bad.wasm":                            "1: bad.wasm: ",
		"program: sim.wasm\ncandidates: {files: bin}":  `1: sim.wasm would not know which candidate file to read`,
		"program: train.py\ncandidates: {files: mods}": "2: mods/a.wasm is a module, and the stage is not",
		"candidates: {files: mixed}":                   "1: only one of mixed/a.wasm and mixed/b.py is a module",
		"program: train.py\nchecker: sim.wasm":         "2: a module such as sim.wasm cannot be a checker",

		"command: ./sim ${gian}\nparameters: {gain: 1}":                                    `1: nothing is named ${gian}; did you mean "gain"?`,
		"command: ./sim ${seed}":                                                           "1: nothing is named ${seed}; add seeds",
		"command: ./sim ${name}":                                                           "1: nothing is named ${name}; add candidates",
		"command: ./sim ${HOME}":                                                           "1: nothing is named ${HOME}; no variable of this machine",
		"command: ./sim ${}":                                                               "1: nothing is named ${}; choose from args, params",
		"command: ./sim ${kp":                                                              "1: a ${ in command is never closed",
		"command: ./sim -x${args}":                                                         "1: ${args} stands for several arguments",
		"command: ./sim ${args}\nparameters: {args: 1}":                                    "1: ${args} stands for all parameters, and one of them has that name",
		"command: ./sim ${params}\nparameters: {params: 1}":                                "1: ${params} is the file of all parameters, and one of them has that name",
		"command: ./sim ${b}\ncandidates: rows.csv":                                        "rows.csv:4: this row has no b, which ${b} needs",
		`command: [./sim, "\0"]`:                                                           "1: command holds a zero byte",
		"command: ./sim ${args}\nparameters: {a: \"\\0\"}":                                 "2: a holds a zero byte",
		"command: ./sim " + long + long:                                                    "1: a word of command can be longer than the limit of 127KiB",
		"command: ./sim ${a}${a}\nparameters: {a: " + long + "}":                           "1: the word with ${a} can be longer than the limit of 127KiB",
		"program: sim.wasm\nparameters: {a: " + long + long + "}":                          "1: --a can be longer than the limit of 127KiB",
		"command: ./sim" + strings.Repeat(" ${a}", 11) + "\nparameters: {a: " + long + "}": "1: the arguments and variables can come to more than the limit of 1MiB",
		"name: ${a}\ncommand: [./sim, '${b}',\n  --gain=${kp}, ${kd}]":                     `3: inside brackets, YAML takes the { of ${kp} for a map; put quotes around the word, as in "${kp}"`,
		"command: ./sim\nenv: {A: ${seed}}":                                                "2: inside brackets, YAML takes the { of ${seed}",
		"name: ${a}\ncommand: [./sim":                                                      "this is not YAML",

		"outputs: /tmp/a.npy\ncommand: ./sim":                                   `1: outputs are paths inside the work folder, and "/tmp/a.npy" is not`,
		"outputs: a/../b\ncommand: ./sim":                                       "1: outputs are paths inside the work folder",
		"outputs: a?.npy\ncommand: ./sim":                                       "1: outputs know only * and **",
		"outputs: a[12].npy\ncommand: ./sim":                                    "1: outputs know only * and **",
		"outputs: a${seed}.npy\ncommand: ./sim":                                 "1: outputs know only * and **",
		"outputs: a.npy, b.npy\ncommand: ./sim":                                 "1: \"a.npy, b.npy\" is one pattern",
		"outputs: 'out '\ncommand: ./sim":                                       "1: \"out \" is one pattern",
		"outputs: .fanseal/a\ncommand: ./sim":                                   "1: the sandbox keeps .fanseal for itself",
		"outputs: [a, ./a]\ncommand: ./sim":                                     `1: outputs lists "a" twice`,
		"outputs: [[a]]\ncommand: ./sim":                                        "1: outputs cannot be a list",
		"outputs: [" + strings.Repeat("a,", 101) + "]\ncommand: ./sim":          "1: outputs has more patterns than the limit of 100",
		"outputs: a\nprogram: trial.js":                                         "1: embedded JavaScript has no files",
		"outputs: a" + task:                                                     "1: a task has its own outputs",
		"outputs: a\ncommand: ./sim\nchecker: check.py\nchecker_files: outputs": "4: outputs/want.npy would lie in outputs",

		"env: {A: 1}\nprogram: trial.js":             "1: embedded JavaScript has no variables",
		"env: {A: 1}" + task:                         "1: env does not reach a task's session",
		"env: [A=hunter2]\ncommand: ./sim":           "1: env is a map",
		"env: {A=hunter2}\ncommand: ./sim":           "1: a variable's name has only",
		"env: {A: [hunter2]}\ncommand: ./sim":        "1: A needs one value",
		"env: {FANSEAL_NOISE: 1}\ncommand: ./sim":    "1: names such as FANSEAL_NOISE are kept",
		"env: {A: '${args}'}\ncommand: ./sim":        "1: ${args} stands for several arguments",
		"env: {A: '${zz}'}\nprogram: train.py":       "1: nothing is named ${zz}",
		"env: {A: 'hunter2${'}\nprogram: train.py":   "1: a ${ in A is never closed",
		"env: {API_KEY: hunter2}\ncommand: ./sim":    "1: API_KEY looks like a secret",
		"env: {HF_TOKEN=hunter2}\ncommand: ./sim":    "1: HF_TOKEN looks like a secret",
		"env: {PGPASSWORD: hunter2}\ncommand: ./sim": "1: PGPASSWORD looks like a secret",

		"agree: {rtol: 1}\ncommand: ./sim":                 "1: rtol cannot be 1; write a fraction from 0 to under 1",
		"agree: {rtol: '1e-9'}\ncommand: ./sim":            "1: rtol cannot be \"1e-9\"",
		"agree: {atol: -1}\ncommand: ./sim":                "1: atol cannot be -1",
		"agree: {atol: .inf}\ncommand: ./sim":              "1: atol cannot be .inf",
		"agree: {compare: metric}\ncommand: ./sim":         `did you mean "metrics"?`,
		"agree: {compare: bytes, atol: 0}\ncommand: ./sim": "1: bytes are equal or not, so atol cannot apply",
	} {
		t.Run(input.Shorten(text), func(t *testing.T) {
			_, err := sweep.Load(writeCommand(t, text, more))
			inputtest.WantMistakes(t, err, want)
			if _, message, _ := strings.Cut(err.Error(), "sweep.yaml"); strings.Contains(message, "hunter2") {
				t.Errorf("the message shows a secret: %v", err)
			}
		})
	}
}

func TestCommandNotices(t *testing.T) {
	more := files{
		"cli.py": "import os, argparse", "my cli.py": "print(sys.argv)", "both.py": "import click\nparams", "subs/bad.wasm": "",
		"uses.py": "import os\nfrom pkg import x", "pkg/__init__.py": "", "pkg/run.py": "", "start/a.jsonl": "",
	}
	for text, want := range map[string]string{
		"command: ./sim ${a}\nparameters: {a: 1, b: [1, 2]}":                                             "1: the command never passes b",
		"command: ./sim\nseeds: 2":                                                                       "1: the command never passes seed",
		"command: ./sim\nseeds: 2\nenv: {S: '${seed}'}":                                                  "",
		"command: ./sim ${args}\ncandidates: {files: bin}":                                               "1: the command never names the candidate's file",
		"command: [./sim, '>', log]":                                                                     "1: no shell runs the command, so > is only an argument",
		"command: sh -c 'echo ${a}'\nparameters: {a: 1}":                                                 "1: the shell will read the value of ${a} as code",
		"command: sh -c 'echo \"$1\"' sh ${a}\nparameters: {a: 1}":                                       "",
		"command: ./sim data.csv":                                                                        "1: data.csv is here, but not in the sandbox; if the command needs it, add it to files",
		"command: ./sim --in=${f}\nparameters: {f: [none, data.csv]}":                                    "1: data.csv is here",
		"command: ./sim --out data.csv bin\noutputs: ['*.csv', bin/x]":                                   "",
		"command: python3 -m pkg.run":                                                                    "1: pkg/run.py is here",
		"command: python3 uses.py":                                                                       "1: pkg is here, but not in the sandbox; since uses.py imports it",
		"command: python3 uses.py\nfiles: pkg":                                                           "",
		"command: ./sim answers.json\nchecker: check.py\nchecker_files: answers.json":                    "1: answers.json belongs to the checker, so the command will not find it",
		"command: ./${name}\ncandidates: {files: [bin/a, train.py]}":                                     "2: a candidate will fail: train.py is not a binary",
		"candidates: {files: [mods, subs]}":                                                              "1: a candidate will fail: subs/bad.wasm: ",
		"command: ./sim\nfiles: data.csv\noutputs: '*.csv'":                                              "3: outputs match data.csv, which the sweep supplies",
		"command: ./sim\nenv: {PATH: '$PATH:bin'}":                                                       "2: no shell reads PATH",
		"command: ./sim\nenv: {TOKENIZERS_PARALLELISM: false, MAX_TOKENS: 1, PAD_TOKEN: x, SORT_KEY: a}": "",
		"env: {A: 1}\ntask: {outputs: a}\ncandidates: {files: start}\nchecker: check.py":                 "1: env reaches the checker, and not the task's session",
		"program: cli.py":    "1: cli.py reads its command line and not params, so no value reaches it; in place of program, write command: python3 cli.py ${args}",
		"program: my cli.py": `command: [python3, "my cli.py", "${args}"]`,
		"program: both.py":   "",
	} {
		t.Run(text, func(t *testing.T) {
			s := mustLoad(t, writeCommand(t, text, more))
			if noticed(t, s, want); len(s.Notices) != min(len(want), 1) {
				t.Errorf("notices: %q", s.Notices)
			}
			if strings.Contains(listing(request(t, s, 0, record.StageProgram)), "answers.json") {
				t.Error("the checker's file reached the program")
			}
		})
	}
}

func TestACommandsFilesMayLieOutsideItsFolder(t *testing.T) {
	load := func(text string) (*sweep.Sweep, error) {
		path := writeCommand(t, "", files{"in/here": script})
		inner := beside(path, "in/s.yaml")
		if err := os.WriteFile(inner, []byte(strings.ReplaceAll(text, "FOLDER", filepath.Dir(inner))), 0o600); err != nil {
			t.Fatal(err)
		}
		return sweep.Load(inner)
	}
	for text, want := range map[string]string{
		"command: ../bin/a ../train.py ../data.csv": "./a train.py ../data.csv: a* train.py",
		"command: ./a ../data.csv\nfiles: ../bin/a": "./a ../data.csv: a*",
	} {
		s, err := load(text)
		if err != nil {
			t.Fatal(err)
		}
		r := request(t, s, 0, record.StageProgram)
		equal(t, text, strings.Join(r.Argv, " ")+": "+listing(r), want)
		noticed(t, s, "a sandbox cannot see ../data.csv; add it to files, and pass it as data.csv")
	}
	_, err := load("command: FOLDER/here")
	inputtest.WantError(t, err, "s.yaml:1: ", "is a path on this machine")
}

func TestControlsOfACommandTakeTheCandidatesPlace(t *testing.T) {
	s := mustLoad(t, writeCommand(t, "command: python3 train.py ${name}\ncandidates: {files: bin/a}\ncontrols: {must_fail: data.csv}\npass: ok"))
	r := request(t, s, 1, record.StageProgram)
	equal(t, "argv", r.Argv, []string{"python3", "train.py", "data.csv"})
	equal(t, "files", r.Files, []record.File{record.HashedFile("train.py", []byte(programs["train.py"])), record.HashedFile("data.csv", []byte(programs["data.csv"]))})
}

func TestEnvAndOutputs(t *testing.T) {
	const rest = "\nchecker: check.py\nseeds: [7]\noutputs: ['./out/', '*.npy']\nenv: {S: 's${seed}', MKL_NUM_THREADS: 4, OPENBLAS_NUM_THREADS: 2, P: '${params}'}"
	env := []string{"MKL_NUM_THREADS=4", "OPENBLAS_NUM_THREADS=2", "P=" + plan.ParamsFile, "S=s7", "OMP_NUM_THREADS=4"}
	for first, more := range map[string][]string{"command: ./sim": nil, "program: train.py": nil, "program: node.js": nil, "program: sim.wasm": {`FANSEAL_NOISE={"seed":7}`}} {
		s := mustLoad(t, writeCommand(t, first+rest, files{"node.js": `require("fs")`}))
		program, checker := request(t, s, 0, record.StageProgram), request(t, s, 0, record.StageChecker)
		equal(t, first, [][]string{program.Env, program.Outputs, checker.Env, checker.Outputs}, [][]string{slices.Concat(env, more), {"out", "*.npy"}, env, nil})
		equal(t, first, program.Files[len(program.Files)-1], record.File{Path: plan.ParamsFile, Content: "{\"seed\":7}\n"})
		equal(t, first, s.Plan.Limits.OutputBytes, 16<<20)
	}
	for _, text := range []string{"outputs: a\nlimits: {output: 5}", "limits: {output: 5}\noutputs: a"} {
		equal(t, text, mustLoad(t, writeCommand(t, "command: ./sim\n"+text)).Plan.Limits.OutputBytes, 5)
	}
}

func TestAgree(t *testing.T) {
	for text, want := range map[string]plan.Agree{
		"{compare: bytes}":         {Copies: 2},
		"{compare: metrics}":       {Copies: 2, Compare: plan.CompareMetrics},
		"{rtol: 1e-9, atol: 2}":    {Copies: 2, Compare: plan.CompareMetrics, RTol: 1e-9, ATol: 2},
		"{atol: 0}":                {Copies: 2, Compare: plan.CompareMetrics},
		"{copies: 1}\nrooms: goja": {Copies: 1},
	} {
		want.DifferBy = plan.ByRoom
		equal(t, text, mustLoad(t, write(t, withProgram+"agree: "+text)).Plan.Agree, want)
	}
}

// writeSized is writeCommand with the empty folders bin/empty and out, and sparse files of the given sizes.
func writeSized(t *testing.T, text string, sizes map[string]int64) string {
	t.Helper()
	path := writeCommand(t, text, files{"imports.js": `require("./big")`})
	err := errors.Join(os.Mkdir(beside(path, "bin/empty"), 0o700), os.Mkdir(beside(path, "out"), 0o700))
	for name, size := range sizes {
		err = errors.Join(err, os.WriteFile(beside(path, name), nil, 0o600), os.Truncate(beside(path, name), size))
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBitsFoldersAndLargeFilesTravel(t *testing.T) {
	const size = plan.MaxSourceBytes + 1
	big := map[string]int64{"big": size}
	for text, stage := range map[string]record.Stage{
		"command: ./sim\nfiles":                          record.StageProgram,
		withProgram + "files":                            record.StageProgram,
		withProgram + "checker: check.py\nchecker_files": record.StageChecker,
	} {
		s := mustLoad(t, writeSized(t, text+": [bin, big, out, data.csv]", big))
		r := request(t, s, 0, stage)
		inputtest.WantLine(t, listing(r), "big bin/a* bin/b* data.csv")
		equal(t, text, r.Folders, []string{"bin/empty", "out"})
		large := r.Files[slices.IndexFunc(r.Files, func(f record.File) bool { return f.Path == "big" })]
		if _, whole := s.Plan.Sources[large.Digest]; whole || !large.Apart() || large.Size != size {
			t.Errorf("%s: the large file is not apart", text)
		}
		for _, digest := range s.Plan.Digests() {
			if _, ok := s.Plan.Sources[digest]; !ok {
				t.Errorf("%s: a source is missing", text)
			}
		}
	}
	refused(t, writeSized(t, "program: imports.js\nfiles: big", big), "big:1: an imported file may have at most 16 MiB")
	refused(t, writeSized(t, "command: ./sim\nfiles: big", map[string]int64{"big": 512<<20 + 1}), "sweep.yaml:2: big is larger than the limit of 512MiB")
	refused(t, writeSized(t, "command: ./sim\nfiles: [x, y]", map[string]int64{"x": 512 << 20, "y": 512 << 20}), "sweep.yaml:2: ", "the limit of 1GiB")
}

func TestFormat1HasNoneOfThis(t *testing.T) {
	for text, want := range map[string]string{
		"command: ./sim":                        `unknown key "command"`,
		"program: train.py\noutputs: a":         `unknown key "outputs"`,
		"program: train.py\nenv: {A: 1}":        `unknown key "env"`,
		"program: train.py\nagree: {rtol: 0.1}": `unknown key "rtol"`,
		"program: train.py\nagree: {copies: 1}": "from 2 to 64",
		"program: train.py\nfiles: out":         "matches no file",
		"program: train.py\nfiles: trial.js":    "one language",
		"program: train.py\nfiles: big":         "limit of 16MiB",
		"program: sim.wasm":                     "is not a program",
	} {
		if _, err := sweep.LoadFormat1(writeSized(t, text, map[string]int64{"big": plan.MaxSourceBytes + 1})); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	s, err := sweep.LoadFormat1(writeSized(t, "program: train.py\nfiles: bin", nil))
	if err != nil {
		t.Fatal(err)
	}
	r := request(t, s, 0, record.StageProgram)
	equal(t, "format 1", []any{r.Files[0], r.Folders}, []any{record.File{Path: "bin/a", Content: script}, []string(nil)})
}
