package wasi

import (
	"context"
	"fmt"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// smokeModule prints 42. Each line after the first is a section: its number, its size and its content.
const smokeModule = "\x00asm\x01\x00\x00\x00" +
	"\x01\x0c\x02\x60\x04\x7f\x7f\x7f\x7f\x01\x7f\x60\x00\x00" + // the types of fd_write and _start
	"\x02\x23\x01\x16wasi_snapshot_preview1\x08fd_write\x00\x00" +
	"\x03\x02\x01\x01" + // one function
	"\x05\x03\x01\x00\x01" + // one page of memory
	"\x07\x13\x02\x06memory\x02\x00\x06_start\x00\x01" +
	"\x0a\x0f\x01\x0d\x00\x41\x01\x41\x00\x41\x01\x41\x0c\x10\x00\x1a\x0b" + // fd_write(1, 0, 1, 12)
	"\x0b\x11\x01\x00\x41\x00\x0b\x0b\x08\x00\x00\x00\x03\x00\x00\x0042\n" // at 0, the text's place and size, and the text

func smoke(ctx context.Context, room providers.Room) error {
	const name = "smoke.wasm"
	answer, err := room.Run(ctx, providers.Job{
		Request: &record.Request{
			Protocol: record.Protocol, TimeoutMS: 20_000, Kind: record.KindProject, Steps: []string{"exec"},
			Argv: []string{name}, Files: []record.File{{Path: name, Content: smokeModule}},
		},
		Language: record.WASI, Limits: providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 1 << 20},
	})
	if out := answer.Result.Last(); err == nil && (answer.Ending != record.EndOK || out.Stdout != "42\n") {
		return fmt.Errorf("it ended with %s and printed %.80q, not 42; its stderr: %.300q", answer.Ending, out.Stdout, out.Stderr)
	}
	return err
}
