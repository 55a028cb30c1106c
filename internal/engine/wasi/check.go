package wasi

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	preview1 = "wasi_snapshot_preview1"
	rebuild  = "build it for WASI preview 1, as with clang --target=wasm32-wasi, GOOS=wasip1 GOARCH=wasm go build or cargo build --target wasm32-wasip1"
)

// functions are those of WASI preview 1.
var functions = strings.Fields(`args_get args_sizes_get clock_res_get clock_time_get environ_get environ_sizes_get fd_advise
	fd_allocate fd_close fd_datasync fd_fdstat_get fd_fdstat_set_flags fd_fdstat_set_rights fd_filestat_get fd_filestat_set_size
	fd_filestat_set_times fd_pread fd_prestat_dir_name fd_prestat_get fd_pwrite fd_read fd_readdir fd_renumber fd_seek fd_sync
	fd_tell fd_write path_create_directory path_filestat_get path_filestat_set_times path_link path_open path_readlink
	path_remove_directory path_rename path_symlink path_unlink_file poll_oneoff proc_exit proc_raise random_get sched_yield
	sock_accept sock_recv sock_send sock_shutdown`)

// The binary format's numbers for sections, and for the kinds of import and export.
const (
	importSection, exportSection = 2, 7
	functionKind, memoryKind     = 0, 2
)

// Check reports why a module is no command of WASI preview 1, and the likely fix. Its error reads well
// after the file's name and a colon. It looks only at the imports and exports, and runs nothing.
func Check(module []byte) error {
	header, body := module[:min(8, len(module))], module[min(8, len(module)):]
	switch {
	case !bytes.HasPrefix(header, []byte("\x00asm")):
		return errors.New("it is not a WebAssembly module: " + rebuild)
	case bytes.HasSuffix(header, []byte{1, 0}):
		return errors.New("it is a WebAssembly component, of WASI preview 2 or later: " + rebuild)
	case string(header) != "\x00asm\x01\x00\x00\x00":
		return errDamaged
	}
	sections := map[uint64][]byte{}
	r := reader{rest: body}
	for len(r.rest) > 0 {
		id := r.number()
		sections[id] = r.bytes()
	}
	if r.damaged {
		return errDamaged
	}
	if err := checkImports(reader{rest: sections[importSection]}); err != nil {
		return err
	}
	return checkExports(reader{rest: sections[exportSection]})
}

var errDamaged = errors.New("the WebAssembly module is damaged or cut short: build or copy it again")

func checkImports(r reader) error {
	for left := r.count(); left > 0; left-- {
		from, name, kind, _ := string(r.bytes()), string(r.bytes()), r.number(), r.number()
		var why string
		switch {
		case r.damaged:
			return errDamaged
		case from == preview1 && kind == functionKind && slices.Contains(functions, name):
			continue
		case from == "go" || from == "gojs":
			why = "it was built with GOOS=js; build it with GOOS=wasip1 GOARCH=wasm"
		case strings.Contains(from+name, "wbindgen") || from == "wbg":
			why = "it was built for wasm-bindgen; build it with cargo build --target wasm32-wasip1"
		case kind == memoryKind || name == "thread-spawn":
			why = "the rooms have no threads and lend no memory; build it without -pthread and --import-memory"
		case from == "env" || from == "a":
			why = "it was built by Emscripten, or linked without a library that it needs; build it with clang --target=wasm32-wasi"
		default:
			why = rebuild
		}
		return fmt.Errorf("it imports %.60q from %.60q, which is not part of WASI preview 1: %s", name, from, why)
	}
	return nil
}

func checkExports(r reader) error {
	var start, memory bool
	for left := r.count(); left > 0 && !r.damaged; left-- {
		name, kind, _ := string(r.bytes()), r.number(), r.number()
		start = start || name == "_start" && kind == functionKind
		memory = memory || name == "memory" && kind == memoryKind
	}
	switch {
	case r.damaged:
		return errDamaged
	case !start:
		return errors.New("it exports no _start, so it is a library and not a command: give it a main function, and " + rebuild)
	case !memory:
		return errors.New("it does not export its memory: " + rebuild)
	}
	return nil
}

// A reader takes values off the binary format. Once it is damaged, it is empty.
type reader struct {
	rest    []byte
	damaged bool
}

func (r *reader) number() uint64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = reader{damaged: true}
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

// count returns the length of a section's list. A section that is left out has none.
func (r *reader) count() uint64 {
	if len(r.rest) == 0 {
		return 0
	}
	return r.number()
}

func (r *reader) bytes() (value []byte) {
	size := r.number()
	if size > uint64(len(r.rest)) {
		*r = reader{damaged: true}
		return nil
	}
	value, r.rest = r.rest[:size], r.rest[size:]
	return value
}
