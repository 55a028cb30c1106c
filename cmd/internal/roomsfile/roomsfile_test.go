package roomsfile_test

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/cmd/internal/roomsfile"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

const sample = `rooms:
  - wasm
  - {name: small, provider: goja, concurrency: 1}
  - &gvisor {name: gvisor, provider: docker, image: "node:22-slim", runtime: runsc, where: Zürich, warm: 0, cpus: 0.5, network: build, disk: 1GiB}
  - {<<: *gvisor, name: deno, command: deno run -q, engine: V8, languages: javascript}
  - {provider: bubblewrap, command: [my qjs, --std], engine: quickjs}
  - {name: e2b, template: base, usd_per_second: 0.000046, creates_per_second: 1, endpoint: "https://e2b.example"}
  - {name: dockercloud, memory: 2GiB, languages: [javascript, python]}
  - {name: openshell, endpoint: "127.0.0.1:8080", workspace: lab}
  - {name: k8s, provider: agentsandbox, kubeconfig: kube/config, context: lab, namespace: fanseal, warm_pool: 010}
  - {name: attic, corner: north}
`

func load(t *testing.T, text string) (string, []providers.Config, error) {
	folder := inputtest.Write(t, inputtest.Files{"rooms.yaml": text})
	rooms, err := roomsfile.Load(filepath.Join(folder, "rooms.yaml"), withAttic)
	return folder, rooms, err
}

func sampleRooms(folder string) []providers.Config {
	gvisor := providers.Config{
		Name: "gvisor", Provider: "docker", Concurrency: 4, Image: "node:22-slim", Runtime: "runsc", Where: "Zürich", Warm: new(0), CPUs: 0.5,
		Network: providers.NetworkBuild, DiskBytes: 1 << 30,
	}
	deno := gvisor
	deno.Name, deno.Command, deno.Engine, deno.Languages = "deno", []string{"deno", "run", "-q"}, "v8", []record.Language{record.JavaScript}
	return []providers.Config{
		{Name: "wasm", Provider: "wasm", Concurrency: runtime.NumCPU()},
		{Name: "small", Provider: "goja", Concurrency: 1},
		gvisor,
		deno,
		{Name: "bubblewrap", Provider: "bubblewrap", Concurrency: runtime.NumCPU(), Command: []string{"my qjs", "--std"}, Engine: "quickjs"},
		{Name: "e2b", Provider: "e2b", Concurrency: 4, Template: "base", USDPerSecond: 0.000046, CreatesPerSecond: 1, Endpoint: "https://e2b.example"},
		{Name: "dockercloud", Provider: "dockercloud", Concurrency: 4, MemoryBytes: 2 << 30, Languages: []record.Language{record.JavaScript, record.Python}},
		{Name: "openshell", Provider: "openshell", Concurrency: 4, Endpoint: "127.0.0.1:8080", Workspace: "lab"},
		{
			Name: "k8s", Provider: "agentsandbox", Concurrency: 4,
			Kubeconfig: filepath.Join(folder, "kube", "config"), Context: "lab", Namespace: "fanseal", WarmPool: "010",
		},
		{Name: "attic", Provider: "attic", Concurrency: 7, OwnSettings: map[string]string{"corner": "north"}},
	}
}

func TestLoad(t *testing.T) {
	forms := inputtest.Resaved(sample)
	forms["clean"], forms["Windows-1252"] = sample, strings.ReplaceAll(sample, "ü", "\xfc")
	for name, text := range forms {
		if folder, rooms, err := load(t, text); err != nil || !reflect.DeepEqual(rooms, sampleRooms(folder)) {
			t.Errorf("%s gave %+v, %v", name, rooms, err)
		}
	}
}

func TestSampleSetsEveryField(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[providers.Config]()) {
		set := field.Name == "Notices"
		for _, room := range sampleRooms(".") {
			set = set || !reflect.ValueOf(room).FieldByIndex(field.Index).IsZero()
		}
		if !set {
			t.Errorf("no key sets Config.%s", field.Name)
		}
	}
}

func TestBuiltin(t *testing.T) {
	for _, name := range []string{"quickjs", "goja", "wasm"} {
		_, listed, err := load(t, "rooms: ["+name+"]")
		if room, ok := wired.BuiltInRoom(name); err != nil || !ok || !reflect.DeepEqual(room, listed[0]) {
			t.Errorf("%s gave %+v, and in a file %+v, %v", name, room, listed, err)
		}
	}
	if room, ok := wired.BuiltInRoom("docker"); ok {
		t.Errorf("docker gave %+v", room)
	}
}

func TestKubeconfigInHome(t *testing.T) {
	home, err := os.UserHomeDir()
	if err != nil {
		home = t.TempDir()
		t.Setenv("HOME", home)
	}
	_, rooms, err := load(t, "rooms: [{name: agentsandbox, kubeconfig: ~/.kube/lab}]")
	if err != nil || rooms[0].Kubeconfig != filepath.Join(home, ".kube", "lab") {
		t.Errorf("got %+v, %v", rooms, err)
	}
}

func TestRefusals(t *testing.T) {
	for room, want := range map[string]string{
		"goja":                                      `"goja" is repeated from line 2`,
		"quikjs":                                    `did you mean "quickjs"?`,
		"{name: a, provider: dokcer}":               `did you mean "docker"?`,
		"{name: docker, concurency: 2}":             `did you mean "concurrency"?`,
		"{name: docker, concurrency: 0}":            "from 1 to",
		"{where: lab}":                              "no name",
		"{name: my room, provider: docker}":         "1 to 63",
		`{name: "a\e", provider: docker}`:           "1 to 63",
		strings.Repeat("a", 64):                     "1 to 63",
		"{name: wasm, provider: docker}":            "built-in",
		"{name: wasm, image: node}":                 "image does not apply to the provider wasm",
		"{name: docker, template: base}":            "template does not apply",
		"{name: e2b, kubeconfig: a}":                "kubeconfig does not apply",
		"{name: docker, command: deno}":             "needs an engine",
		"{name: docker, engine: v8}":                "add command",
		`{name: docker, command: a "b", engine: x}`: "list of words",
		"{name: docker, tier: vm}":                  "evidence",
		"{name: docker, isolation: vm}":             "evidence",
		"{name: docker, languages: [pyton]}":        `did you mean "python"?`,
		"{name: e2b, usd_per_second: -1}":           "not negative",
		"{name: e2b, endpoint: a b}":                "not an address",
		"{name: dockercloud, memory: 512}":          "with its unit",
	} {
		_, _, err := load(t, "rooms:\n  - goja\n  - "+room)
		inputtest.WantError(t, err, "rooms.yaml:3: ", want)
	}
	for text, want := range map[string]string{
		"":             "lists no rooms",
		"- goja":       "start it with rooms:",
		"rooms: []":    "empty list",
		"room: [goja]": `did you mean "rooms"?`,
		"rooms: [" + strings.Repeat("a,", 65) + "]": "limit of 64",
	} {
		_, _, err := load(t, text)
		inputtest.WantError(t, err, "rooms.yaml:1: ", want)
	}
}

func TestSecretsAreRefusedAndNeverShown(t *testing.T) {
	const secret = "s3cr3tvalue"
	for _, text := range []string{
		"rooms: [{name: e2b, api_key: S}]",
		"rooms: [{name: e2b, apiKey: S}]",
		"rooms: [{name: e2b, api_key:S}]",
		"rooms: [{name: e2b, env: {E2B_API_KEY: S}}]",
		"rooms: [{name: 'not a name', token: S}]",
		"token: S\nrooms: [e2b]",
		"rooms: [{name: e2b, endpoint: 'https://me:S@e2b.example'}]",
		"rooms: [{name: e2b, endpoint: 'https://e2b.example/?key=S'}]",
		"rooms: [{name: docker, endpoint: 'me:S@host:1'}]",
	} {
		_, _, err := load(t, strings.Replace(text, "S", secret, 1))
		inputtest.WantError(t, err, "rooms.yaml:1: ", "environment")
		if strings.Contains(err.Error(), secret) {
			t.Errorf("the secret is shown: %v", err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"rooms": ["goja", {"name": "docker"}]}`))
	path := filepath.Join(f.TempDir(), "rooms.yaml")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		rooms, err := roomsfile.Load(path, withAttic)
		if err != nil {
			inputtest.WantLine(t, strings.ReplaceAll(err.Error(), "\n", " "), "rooms.yaml")
		}
		for _, room := range rooms {
			if room.Name == "" || room.Provider == "" || room.Concurrency < 1 {
				t.Fatalf("accepted %+v", room)
			}
		}
	})
}
