package wasi

import (
	"fmt"
	"strings"
	"testing"
)

// sized puts a short text after its length, as the binary format does.
func sized(text string) string { return string([]byte{byte(len(text))}) + text }

// outline returns a module with only the two sections that Check reads.
func outline(imports, exports []string) string {
	list := func(items []string) string { return sized(string([]byte{byte(len(items))}) + strings.Join(items, "")) }
	return "\x00asm\x01\x00\x00\x00" + "\x02" + list(imports) + "\x07" + list(exports)
}

var (
	start, memory = sized("_start") + "\x00\x00", sized("memory") + "\x02\x00"
	sound         = importing(preview1, "fd_read", functionKind)
)

func importing(from, name string, kind byte) string {
	return outline([]string{sized(preview1) + sized("fd_write") + "\x00\x00", sized(from) + sized(name) + string([]byte{kind, 0})}, []string{memory, start})
}

func TestCheck(t *testing.T) {
	for module, want := range map[string]string{
		sound:                                   "<nil>",
		"":                                      "not a WebAssembly module: build it for WASI preview 1, as with clang --target=wasm32-wasi",
		"\x7fELF\x02\x01\x01\x00":               "not a WebAssembly module",
		"\x00asm\x0d\x00\x01\x00":               "a WebAssembly component",
		sound[:len(sound)-1]:                    "cut short",
		outline(nil, []string{memory}):          "exports no _start",
		outline(nil, []string{start}):           "does not export its memory",
		importing("gojs", "debug", 0):           "GOOS=wasip1",
		importing("env", "emscripten_log", 0):   `"emscripten_log" from "env", which is not part of WASI preview 1: it was built by Emscripten`,
		importing("env", "memory", memoryKind):  "-pthread",
		importing("wbg", "now", 0):              "wasm-bindgen",
		importing(preview1, "sock_open", 0):     `"sock_open"`,
		importing("wasi_unstable", "\x1b[m", 0): `"\x1b[m" from "wasi_unstable"`,
	} {
		if got := fmt.Sprint(Check([]byte(module))); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", module, got, want)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add([]byte(sound))
	f.Add([]byte("\x00asm\x01\x00\x00\x00\x07\x05\xff\xff\xff\xff\x0f"))
	f.Fuzz(func(t *testing.T, module []byte) {
		if Check(module) == nil && !strings.Contains(string(module), "_start") {
			t.Errorf("%q passed with no _start", module)
		}
	})
}
