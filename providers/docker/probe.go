package docker

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/fanseal/fanseal/internal/taskfiles"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

// probes has, for each processor that gVisor supports, a program that prints the first 4 KiB of the
// kernel's log, or zeros. A room with no image has nothing else to look at its kernel with.
var probes = map[string]struct {
	machine elf.Machine
	code    string
}{
	"x86_64": {elf.EM_X86_64, "\x48\x81\xec\x00\x10\x00\x00" + // make room on the stack
		"\xbf\x03\x00\x00\x00\x48\x89\xe6\xba\x00\x10\x00\x00\xb8\x67\x00\x00\x00\x0f\x05" + // syslog(READ_ALL, stack, 4096)
		"\xbf\x01\x00\x00\x00\xb8\x01\x00\x00\x00\x0f\x05" + // write(1, stack, 4096)
		"\x31\xff\xb8\x3c\x00\x00\x00\x0f\x05"}, // exit(0)
	"aarch64": {elf.EM_AARCH64, "\xff\x07\x40\xd1" +
		"\x60\x00\x80\xd2\xe1\x03\x00\x91\x02\x00\x82\xd2\x88\x0e\x80\xd2\x01\x00\x00\xd4" +
		"\x20\x00\x80\xd2\x08\x08\x80\xd2\x01\x00\x00\xd4" +
		"\x00\x00\x80\xd2\xa8\x0b\x80\xd2\x01\x00\x00\xd4"},
}

// executable wraps machine code in a Linux program.
func executable(machine elf.Machine, code string) ([]byte, error) {
	const address, headerBytes, segmentBytes = 0x400000, 64, 56
	size := uint64(headerBytes + segmentBytes + len(code))
	file, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{
			Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
			Entry: address + headerBytes + segmentBytes, Phoff: headerBytes, Ehsize: headerBytes, Phentsize: segmentBytes, Phnum: 1,
		},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: address, Filesz: size, Memsz: size, Align: 64 << 10},
	})
	return append(file, code...), err
}

// probeImage returns an image that holds only the probe.
func (r *room) probeImage(ctx context.Context) (pinnedImage, error) {
	probe, ok := probes[r.engine.Architecture]
	if !ok {
		return pinnedImage{}, fmt.Errorf("there is no probe for the processor %s: give the room an image", r.engine.Architecture)
	}
	program, err := executable(probe.machine, probe.code)
	if err != nil {
		return pinnedImage{}, err
	}
	archive, err := contextOf("FROM scratch\nCOPY probe /\n", "probe", program)
	if err != nil {
		return pinnedImage{}, err
	}
	return r.built(ctx, source{name: "fanseal-probe:" + record.Sum([]byte(archive)).String(), context: archive, limit: time.Minute})
}

// contextOf returns a build context with one executable file.
func contextOf(dockerfile, name string, content []byte) (record.Bytes, error) {
	archive, err := taskfiles.Archive([]taskfiles.File{
		{Name: "Dockerfile", Mode: taskfiles.ExecutableMode, Content: []byte(dockerfile)}, {Name: name, Mode: taskfiles.ExecutableMode, Content: content},
	})
	return record.Bytes(archive), err
}

// probeKernel returns what a sandbox with no image shows of its kernel.
func (r *room) probeKernel(ctx context.Context) (_ boot.Facts, err error) {
	if r.host.image, err = r.probeImage(ctx); err != nil {
		return boot.Facts{}, err
	}
	log := mark.Buffer{Limit: 4 << 10}
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), hosted.MakeTime)
	defer cancel()
	sandbox, err := r.host.Start(starting, hosted.Spec{Argv: []string{"/probe"}, Stdout: &log, Stderr: io.Discard, MemoryBytes: 64 << 20, Lifetime: hosted.MakeTime})
	if err != nil {
		return boot.Facts{}, err
	}
	select {
	case <-sandbox.Gone:
	case <-starting.Done():
	}
	if err = sandbox.Destroy(); err == nil && len(log.Bytes) == 0 {
		err = errors.New("the probe printed nothing")
	}
	return boot.Facts{Banner: string(log.Bytes)}, err
}
