package precheck

import (
	"debug/elf"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// lookScript prints the machine, and then whether the program $1 is missing. If $2 is set, $1 is
// a loader, which then lists what it cannot find for the binary $2 without starting it.
const lookScript = `echo "$(uname -m)"
if [ -n "$1" ] && ! command -v "$1" >/dev/null && [ ! -e "$1" ]; then echo missing; elif [ -n "$2" ]; then "$1" --list "$2" 2>&1; fi
exit 0`

// A start is what a room must have to start a command.
type start struct {
	// word is the command's first word.
	word string
	// needs is the program that the room provides: the word itself, a script's interpreter, or a binary's loader.
	needs string
	// machine is set for an ELF binary, and system for a binary that is not for Linux.
	machine elf.Machine
	system  string
}

// aboutCommand asks whether a command's first word can be started.
func aboutCommand(p *plan.Plan, stage *plan.Stage) *question {
	if stage.Language != record.Command || len(plan.Placeholders(stage.Template.Argv[0])) > 0 {
		return nil
	}
	word := stage.Template.Argv[0]
	s, template := start{word: word, needs: word}, plan.Template{Kind: record.KindProject, Steps: stage.Template.Steps}
	declared := slices.DeleteFunc(slices.Clone(stage.Template.Files), func(file plan.FileTemplate) bool { return file.Digest.IsZero() })
	if strings.Contains(word, "/") && !path.IsAbs(word) {
		at := slices.IndexFunc(declared, func(file plan.FileTemplate) bool { return file.Path == path.Clean(word) })
		if at < 0 {
			return nil // a candidate
		}
		var content strings.Builder
		for _, part := range declared[at].Parts {
			content.WriteString(string(p.Sources[part.Source]))
		}
		s = startOf(word, content.String())
	}
	template.Argv = []string{"sh", "-c", lookScript, "sh", s.needs}
	if s.machine != elf.EM_NONE && s.needs != "" {
		// Its libraries may be among the files.
		template.Argv, template.Files = append(template.Argv, word), declared
	}
	return &question{template, s.objection}
}

var shebang = regexp.MustCompile(`^#![ \t]*(?:/usr/bin/env[ \t]+([^-\s][^ \t\n=]*)(?:\n|$)|([^ \t\n]+))`)

// startOf reads what a declared file needs from its content.
func startOf(word, content string) start {
	s := start{word: word}
	switch found := shebang.FindStringSubmatch(content[:min(len(content), 256)]); {
	case found != nil:
		s.needs = found[1] + found[2]
	case strings.HasPrefix(content, "\xcf\xfa\xed\xfe"), strings.HasPrefix(content, "\xca\xfe\xba\xbe"):
		s.system = "macOS"
	case strings.HasPrefix(content, "MZ") && strings.Contains(content[:min(len(content), 1024)], "PE\x00\x00"):
		s.system = "Windows"
	}
	binary, err := elf.NewFile(strings.NewReader(content))
	if err != nil {
		return s
	}
	s.machine = binary.Machine
	for _, segment := range binary.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096)) // what is left of a damaged name is missing
			s.needs, _, _ = strings.Cut(string(loader), "\x00")
		}
	}
	return s
}

// machines are what each kind of Linux can run, by the name that uname gives it.
var machines = map[string][]elf.Machine{"x86_64": {elf.EM_X86_64, elf.EM_386}, "aarch64": {elf.EM_AARCH64, elf.EM_ARM}}

var missingLibrary = regexp.MustCompile(`(?m)^.*(not found|cannot open shared object|Error loading shared library).*$`)

func (s start) objection(stdout string, room *record.Room) error {
	machine, said, _ := strings.Cut(stdout, "\n")
	word, missing := plain.Text(s.word), said == "missing\n"
	rebuild := "build it for that, or as a WASI module, which runs anywhere"
	// A loader that is there shows that the room can run the binary, if only by emulation.
	foreign := machines[machine] != nil && !slices.Contains(machines[machine], s.machine) && (missing || s.needs == "")
	switch library := missingLibrary.FindString(said); {
	case s.system != "":
		return fmt.Errorf("command: %s is a %s program, and the room %s is Linux on %s; %s", word, s.system, room.Name, plain.Line(machine, 40), rebuild)
	case s.machine != elf.EM_NONE && foreign:
		builtFor := strings.ToLower(strings.TrimPrefix(s.machine.String(), "EM_"))
		return fmt.Errorf("command: %s is built for %s, and the room %s is Linux on %s; %s", word, builtFor, room.Name, machine, rebuild)
	case s.machine != elf.EM_NONE && missing:
		return fmt.Errorf("command: %s needs the loader %s, which the room %s lacks; link it with -static", word, plain.Text(s.needs), room.Name)
	case library != "":
		return fmt.Errorf("command: %s needs a library that the room %s lacks: %s\nlink it with -static, or, with the library in files, set env: {LD_LIBRARY_PATH: .}",
			word, room.Name, plain.Line(strings.TrimSpace(library), 300))
	case !missing:
		return nil
	case strings.HasSuffix(s.needs, "\r"):
		return fmt.Errorf("%s:1: the line ends as on Windows, so no interpreter is found; save the file with Unix line endings", word)
	case s.needs != s.word:
		return fmt.Errorf("%s:1: the room %s has no %s; name an interpreter that it has", word, room.Name, plain.Text(s.needs))
	case path.IsAbs(s.word) && pythonCommand.MatchString(path.Base(s.word)) && room.Provider == "bubblewrap":
		return fmt.Errorf("command: the room %s cannot see %s; activate that environment, and write python3", room.Name, word)
	case s.word == "python":
		return fmt.Errorf("command: the room %s has no program python; write python3", room.Name)
	}
	install := "install it in /usr/bin or /usr/local/bin"
	if room.Provider != "bubblewrap" {
		install = "give the rooms an image that has it"
	}
	return fmt.Errorf("command: the room %s has no program %s; %s, or if it is your own, list it in files and write ./%s", room.Name, word, install, path.Base(word))
}
