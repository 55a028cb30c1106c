package precheck

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os/exec"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

func TestOnlyAnImportThatIsSureToFailIsReported(t *testing.T) {
	// A version manager's python3 is slow to start.
	python, err := exec.CommandContext(t.Context(), need.Program(t, "python3"), "-c", "import sys; print(end=sys.executable)").Output()
	need.NoError(t, err)
	helpers := inputtest.Files{
		"used.py": "import absent", "unused.py": "import absent", "paths.py": "import sys\nsys.path.append('/opt')",
		"pkg/__init__.py": "from . import inner", "pkg/inner.py": "\nfrom absent import x",
	}
	for source, want := range map[string]string{
		"import json, absent as a":                    "main.py:1:",
		"import os\nos.path.join('a')\nimport absent": "main.py:3:",
		"import used": "used.py:1:",
		"import pkg":  "pkg/inner.py:2:",
		"import json": "",
		"try:\n import absent\nexcept ImportError: pass":     "",
		"if 0:\n import absent\ndef f():\n import absent":    "",
		"if params['x']: raise SystemExit\nimport absent":    "",
		"import paths\nimport absent":                        "",
		"if 1:\n import paths\nimport absent":                "",
		"open('absent.py', 'w')\nimport absent":              "",
		"import sys\nsys.modules['absent']=1\nimport absent": "",
		"import native": "",
	} {
		files, names := inputtest.Files{"check.py": missingImport, "declared/main.py": source}, "main.py\nlib/native.abi3.so"
		for name, text := range helpers {
			files["declared/"+name], names = text, names+"\n"+name
		}
		files["names"] = names
		command := exec.CommandContext(t.Context(), string(python), "-S", "check.py")
		command.Dir = inputtest.Write(t, files)
		stdout, err := command.Output()
		need.NoError(t, err)
		if err := importObjection(string(stdout), &record.Room{}); (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", source, err, want)
		}
	}
}

// binaryFor returns the headers of an ELF program. With no loader it is a static one.
func binaryFor(tb testing.TB, machine elf.Machine, loader string) string {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: uint16(min(len(loader), 1))}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	var file bytes.Buffer
	need.NoError(tb, binary.Write(&file, binary.LittleEndian, header))
	need.NoError(tb, binary.Write(&file, binary.LittleEndian, elf.Prog64{Type: uint32(elf.PT_INTERP), Off: 120, Filesz: uint64(len(loader) + 1)}))
	return file.String() + loader + "\x00"
}

func TestWhatAFileNeedsToStart(t *testing.T) {
	for _, c := range []struct{ content, roomSaid, want string }{
		{binaryFor(t, elf.EM_X86_64, ""), "", ""},
		{binaryFor(t, elf.EM_386, ""), "", ""},
		{binaryFor(t, elf.EM_AARCH64, ""), "", "built for aarch64"},
		{binaryFor(t, elf.EM_AARCH64, "/lib/ld"), "missing\n", "built for aarch64"},
		{binaryFor(t, elf.EM_AARCH64, "/lib/ld"), "\tlibc.so.6 => /lib/libc.so.6\n", ""},
		{binaryFor(t, elf.EM_X86_64, "/nix/ld"), "missing\n", "the loader /nix/ld,"},
		{binaryFor(t, elf.EM_X86_64, "/lib/ld"), "./sim: version `GLIBC_9' not found\n", "GLIBC_9"},
		{"\xcf\xfa\xed\xfe", "", "macOS"},
		{"MZ..PE\x00\x00", "", "Windows"},
		{"#!/bin/sh\r\n", "missing\n", "Unix line endings"},
		{"#!/usr/bin/env Rscript\n", "missing\n", "has no Rscript"},
		{"#!/bin/sh\n", "", ""},
	} {
		err := startOf("./sim", c.content).objection("x86_64\n"+c.roomSaid, &record.Room{})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v, want %q", c.content, err, c.want)
		}
	}
}

func FuzzStartOf(f *testing.F) {
	f.Add(binaryFor(f, elf.EM_X86_64, "/lib/ld"))
	f.Add("#!/usr/bin/env \x1b[2J\n")
	f.Fuzz(func(t *testing.T, content string) {
		if err := startOf("./sim", content).objection("x86_64\nmissing\n", &record.Room{}); strings.ContainsAny(err.Error(), "\x1b\r") {
			t.Errorf("%q is not safe for a terminal", err)
		}
	})
}
