// Package executable tells whether Linux could start a file.
package executable

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"encoding/binary"
	"fmt"
	"slices"
)

// Check says why no room could start the file. It allows any processor, since a fleet's may differ from this one.
func Check(name string, content []byte, permitted bool) error {
	const rebuild = "and rooms run Linux; build it for Linux, or as WebAssembly"
	starts := func(magic string) bool { return bytes.HasPrefix(content, []byte(magic)) }
	firstLine, _, _ := bytes.Cut(content, []byte("\n"))
	switch {
	case starts(elf.ELFMAG):
		file, err := elf.NewFile(bytes.NewReader(content))
		switch {
		case err != nil:
			return fmt.Errorf("%s is a damaged program; build it again", name)
		case file.OSABI != elf.ELFOSABI_NONE && file.OSABI != elf.ELFOSABI_LINUX:
			return fmt.Errorf("%s is built for another system (%s), %s", name, file.OSABI, rebuild)
		case file.Type == elf.ET_REL || file.Type == elf.ET_DYN && file.Entry == 0:
			return fmt.Errorf("%s is a library or an object file; link it into a program that has main", name)
		}
	case isMachO(content):
		return fmt.Errorf("%s is built for macOS, %s", name, rebuild)
	case starts("MZ"):
		return fmt.Errorf("%s is built for Windows, %s", name, rebuild)
	case starts("\x00asm"):
		return fmt.Errorf("%s is WebAssembly; give it a name that ends in .wasm", name)
	case starts("\ufeff#!"):
		return fmt.Errorf("%s has a byte order mark before its #! line; save it as UTF-8 without one", name)
	case !starts("#!"):
		return fmt.Errorf("%s is not a binary, and has no #! line; name its interpreter first, or start it with a line such as #!/bin/sh", name)
	case bytes.HasSuffix(firstLine, []byte("\r")):
		return fmt.Errorf("the #! line of %s ends in CRLF, so Linux would not find its interpreter; save it with LF line ends", name)
	}
	if !permitted {
		return fmt.Errorf("%s is not executable; run chmod +x on it", name)
	}
	return nil
}

func isMachO(content []byte) bool {
	magics := []uint32{macho.Magic32, macho.Magic64, macho.MagicFat}
	return len(content) >= 4 && (slices.Contains(magics, binary.BigEndian.Uint32(content)) || slices.Contains(magics, binary.LittleEndian.Uint32(content)))
}
