package test262

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxMatterBytes is far above the longest front matter in the public suite.
const maxMatterBytes = 256 << 10

// matter is the part of a test's front matter that says how to run it.
type matter struct {
	Includes, Flags, Features []string
	Negative                  *struct{ Phase, Type string }
}

var knownFlags = []string{
	"onlyStrict", "noStrict", "module", "raw", "async", "generated", "CanBlockIsFalse", "CanBlockIsTrue", "non-deterministic",
}

// readMatter parses the YAML between /*--- and ---*/. A test that has none follows the defaults.
func readMatter(text []byte) (m matter, err error) {
	before, rest, found := bytes.Cut(text, []byte("/*---"))
	if !found {
		return m, nil
	}
	written, _, closed := bytes.Cut(rest, []byte("---*/"))
	switch {
	case !closed:
		return m, errors.New("its front matter never ends; close it with ---*/")
	case len(written) > maxMatterBytes:
		return m, fmt.Errorf("its front matter is longer than %d KiB; shorten it", maxMatterBytes>>10)
	}
	// With these line breaks, an error's line number is the file's.
	padded := append(bytes.Repeat([]byte("\n"), bytes.Count(before, []byte("\n"))), written...)
	if err := yaml.Unmarshal(padded, &m); err != nil {
		return matter{}, fmt.Errorf("its front matter cannot be read: %.200s", strings.Join(strings.Fields(err.Error()), " "))
	}
	if err := m.check(); err != nil {
		return matter{}, err
	}
	return m, nil
}

func (m *matter) check() error {
	for _, flag := range m.Flags {
		if !slices.Contains(knownFlags, flag) {
			return fmt.Errorf("its flag %.40q is unknown; use %s", flag, strings.Join(knownFlags, ", "))
		}
	}
	switch n := m.Negative; {
	case m.has("onlyStrict") && (m.has("noStrict") || m.has("raw")):
		return errors.New("its flags ask for both strict and sloppy mode only; remove one")
	case n == nil:
	case n.Type == "" || !slices.Contains([]string{"parse", "resolution", "runtime"}, n.Phase):
		return errors.New("its negative needs a type, and a phase of parse, resolution or runtime")
	}
	return nil
}

func (m *matter) has(flag string) bool { return slices.Contains(m.Flags, flag) }

// modes lists the forms in which the test runs.
func (m *matter) modes() []string {
	switch {
	case m.has("module"):
		return []string{"module"}
	case m.has("onlyStrict"):
		return []string{"strict"}
	case m.has("noStrict"), m.has("raw"):
		return []string{"sloppy"}
	}
	return []string{"sloppy", "strict"}
}

// harness lists the files that run before the test, in order.
func (m *matter) harness() []string {
	if m.has("raw") {
		return nil
	}
	names := []string{"assert.js", "sta.js"}
	if m.has("async") {
		names = append(names, "doneprintHandle.js")
	}
	for _, name := range m.Includes {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// rules are what driver.js must know of a test.
type rules struct {
	Phase  string `json:"phase,omitempty"`
	Type   string `json:"type,omitempty"`
	Async  bool   `json:"async,omitempty"`
	Module bool   `json:"module,omitempty"`
	// Imports and Intl are set if the room must have modules, or ECMA-402.
	Imports bool `json:"imports,omitempty"`
	Intl    bool `json:"intl,omitempty"`
	// Lacks names something that it needs, and that no room has.
	Lacks string `json:"lacks,omitempty"`
}

// hostFeatures are those that rest on what a host offers, and that no room offers.
var hostFeatures = map[string]string{
	"import-text":                        "text modules",
	"import-bytes":                       "byte modules",
	"source-phase-imports-module-source": "module sources",
}

func (m *matter) rules(name string) rules {
	r := rules{Async: m.has("async"), Module: m.has("module"), Intl: strings.Contains(name, "/intl402/")}
	r.Imports = r.Module || slices.Contains(m.Features, "dynamic-import")
	if m.Negative != nil {
		r.Phase, r.Type = m.Negative.Phase, m.Negative.Type
	}
	for _, feature := range m.Features {
		// A test that must not parse never gets as far as the host.
		if lacks, ok := hostFeatures[feature]; ok && r.Phase != "parse" {
			r.Lacks = lacks
		}
	}
	if m.has("CanBlockIsFalse") {
		r.Lacks = "agent that cannot block"
	}
	return r
}
