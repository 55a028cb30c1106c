package roomsfile_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/fanseal/fanseal/cmd/internal/roomsfile"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/internal/plain"
)

var update = flag.Bool("update", false, "write schemas/rooms.schema.json")

var wired = wiring.Providers().Providers

func TestSchemaIsCurrent(t *testing.T) {
	const path = "../../../schemas/rooms.schema.json"
	want := generateSchema(t, wired)
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := must[[]byte](t)(os.ReadFile(path)); !bytes.Equal(got, want) {
		t.Errorf("%s is out of date; run go generate ./cmd/...", path)
	}
}

func generateSchema(t *testing.T, known roomsfile.Providers) []byte {
	t.Helper()
	funcs := template.FuncMap{"languages": roomsfile.Languages, "json": func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	}}
	form := must[*template.Template](t)(template.New("rooms.schema.tmpl").Funcs(funcs).ParseFiles("testdata/rooms.schema.tmpl"))
	var schema bytes.Buffer
	if err := form.Execute(&schema, schemaData{known}); err != nil {
		t.Fatal(err)
	}
	return schema.Bytes()
}

type schemaData struct{ roomsfile.Providers }

// Keys lists the keys that only some providers take.
func (d schemaData) Keys() (keys []string) {
	for _, p := range d.Providers {
		keys = append(keys, p.Settings...)
	}
	for _, setting := range d.OwnSettings() {
		keys = append(keys, setting.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Concurrencies says which providers have which default concurrency.
func (d schemaData) Concurrencies() string {
	names := map[int][]string{}
	for _, p := range d.Providers {
		names[p.Concurrency] = append(names[p.Concurrency], p.Name)
	}
	var parts []string
	for _, concurrency := range slices.Sorted(maps.Keys(names)) {
		amount := strconv.Itoa(concurrency)
		if concurrency == 0 {
			amount = "one for each CPU"
		}
		parts = append(parts, amount+" in "+plain.List(names[concurrency], "and"))
	}
	return strings.Join(parts, "; ")
}
