// Package roomsfile reads the file in which an operator lists rooms.
package roomsfile

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

//go:generate go test -run TestSchemaIsCurrent -update

const (
	maxConcurrency = 10_000
	maxDiskBytes   = 16 << 40
)

// Languages returns those that a room can be narrowed to.
func Languages() []record.Language {
	return append(guest.RoomLanguages(), record.Processes, record.System)
}

// reservedNames mean the same room everywhere. A file may give any other built-in name to a room of its own.
var reservedNames = []string{"quickjs", "goja", "wasm"}

// Load reads a rooms file, in YAML or JSON, and fills in its defaults.
func Load(path string, known Providers) ([]providers.Config, error) {
	root, _, err := input.Load(path)
	if err != nil {
		return nil, err
	}
	if err := refuseSecrets(root); err != nil {
		return nil, err
	}
	var list, schema *input.Node
	if root.Kind == input.Map {
		err = root.Fields(input.Keep("rooms", &list), input.Keep("$schema", &schema))
	}
	switch {
	case list == nil && err != nil:
		return nil, err
	case list == nil:
		return nil, root.Errorf("the file lists no rooms; start it with rooms: and put one room on each line below")
	case list.Kind != input.List || len(list.Items) == 0:
		return nil, input.Join(err, list.Want("a list such as [quickjs, {name: gvisor, provider: docker, runtime: runsc}]"))
	case len(list.Items) > plan.MaxRooms:
		return nil, list.Errorf("there are more rooms than the limit of %d; split the file", plan.MaxRooms)
	}
	rooms, lines := make([]providers.Config, len(list.Items)), map[string]int{}
	err = input.Join(err, input.Visit(list.Items, func(i int, node *input.Node) (err error) {
		rooms[i], err = readRoom(node, filepath.Dir(path), known)
		name := rooms[i].Name
		if line, repeated := lines[name]; repeated && name != "" {
			return input.Join(err, node.Errorf("the room name %q is repeated from line %d; give each room its own name", name, line))
		}
		lines[name] = node.Line
		return err
	}))
	if err != nil {
		return nil, err
	}
	return rooms, nil
}

func readRoom(node *input.Node, folder string, known Providers) (room providers.Config, err error) {
	if node.Kind == input.Map {
		err = readKeys(node, &room, folder, known)
	} else {
		room.Name, err = input.RoomName(node)
	}
	room.Name = cmp.Or(room.Name, room.Provider)
	provider := known.Named(cmp.Or(room.Provider, room.Name))
	room.Provider, room.Concurrency = provider.Name, cmp.Or(room.Concurrency, provider.Concurrency, runtime.NumCPU())
	if err != nil && (room.Provider == "" || node.Get("provider") != nil && node.Get("provider").Text != room.Provider) {
		return room, err // Without its provider, no more can be said of the room.
	}
	return room, input.Join(err, check(node, &room, known))
}

func readKeys(node *input.Node, room *providers.Config, folder string, known Providers) error {
	var stated error
	rest := *node
	rest.Items = slices.DeleteFunc(slices.Clone(node.Items), func(value *input.Node) bool {
		tier := slices.Contains([]string{"tier", "isolation", "min_isolation"}, value.Key)
		if tier {
			stated = input.Join(stated, value.Errorf("a room cannot state its %s, which comes from evidence; remove the key, and see what worker -check finds", value.Key))
		}
		return tier
	})
	fields := []input.Field{
		input.Into("name", &room.Name, input.RoomName),
		input.Into("provider", &room.Provider, input.OneOf(known.Names()...)),
		input.Into("concurrency", &room.Concurrency, input.Whole(1, maxConcurrency)),
		input.Into("where", &room.Where, input.Label),
		input.Into("usd_per_second", &room.USDPerSecond, input.Amount),
		input.Into("image", &room.Image, input.Word),
		input.Into("runtime", &room.Runtime, input.Word),
		input.Into("command", &room.Command, readCommand),
		input.Into("engine", &room.Engine, readEngine),
		input.Into("languages", &room.Languages, input.Each(input.OneOf(Languages()...))),
		input.Into("warm", &room.Warm, func(n *input.Node) (*int, error) {
			warm, err := input.Whole(0, maxConcurrency)(n)
			return &warm, err
		}),
		input.Into("cpus", &room.CPUs, input.Positive),
		input.Into("memory", &room.MemoryBytes, input.Size(1<<20, plan.MaxMemoryBytes)),
		input.Into("network", &room.Network, input.OneOf(providers.NetworkNone, providers.NetworkBuild, providers.NetworkAll)),
		input.Into("disk", &room.DiskBytes, input.Size(1<<20, maxDiskBytes)),
		input.Into("template", &room.Template, input.Word),
		input.Into("endpoint", &room.Endpoint, readEndpoint),
		input.Into("workspace", &room.Workspace, input.Word),
		input.Into("creates_per_second", &room.CreatesPerSecond, input.Positive),
		input.Into("kubeconfig", &room.Kubeconfig, func(n *input.Node) (string, error) { return readPath(n, folder) }),
		input.Into("context", &room.Context, input.Word),
		input.Into("namespace", &room.Namespace, input.Word),
		input.Into("warm_pool", &room.WarmPool, input.Word),
	}
	for _, setting := range known.OwnSettings() {
		fields = append(fields, input.Field{Key: setting.Key, Read: func(n *input.Node) (err error) {
			if room.OwnSettings == nil {
				room.OwnSettings = map[string]string{}
			}
			room.OwnSettings[n.Key], err = input.Word(n)
			return err
		}})
	}
	return input.Join(stated, rest.Fields(fields...))
}

func check(node *input.Node, room *providers.Config, known Providers) error {
	switch {
	case room.Name == "":
		return node.Errorf("the room has no name; add name and provider")
	case room.Provider == "":
		return node.Errorf("the room %q has no provider; %s", room.Name, input.Suggest(room.Name, known.Names()))
	case slices.Contains(reservedNames, room.Name) && room.Provider != room.Name:
		return node.Errorf("%q is the name of a built-in room; give this %s room another", room.Name, room.Provider)
	}
	misplaced := input.Visit(node.Items, func(_ int, value *input.Node) error {
		if takers := known.Taking(value.Key).Names(); len(takers) > 0 && !slices.Contains(takers, room.Provider) {
			return value.Errorf("%s does not apply to the provider %s; remove it, or use %s", value.Key, room.Provider, strings.Join(takers, " or "))
		}
		return nil
	})
	switch command, engine := node.Get("command"), node.Get("engine"); {
	case misplaced != nil:
		return misplaced
	case room.Command != nil && engine == nil:
		return command.Errorf("command needs an engine; add its name, such as engine: v8, so that rooms which share one are known")
	case command == nil && engine != nil:
		return engine.Errorf("engine only names a command; add command, or remove engine")
	}
	return nil
}

func readCommand(node *input.Node) ([]string, error) {
	words, err := input.Each(input.Word)(node)
	switch {
	case err != nil || node.Kind == input.List:
		return words, err
	case strings.ContainsAny(node.Text, `"'`):
		return nil, node.Errorf("no shell reads command, so its quotes would stay; write it as a list of words")
	}
	return strings.Fields(node.Text), nil
}

// readEngine lowers the case, so that V8 and v8 are one engine.
func readEngine(node *input.Node) (record.Engine, error) {
	if _, err := input.RoomName(node); err != nil {
		return "", node.Want("an engine's name, such as v8, quickjs or javascriptcore")
	}
	return record.Engine(strings.ToLower(node.Text)), nil
}

func readPath(node *input.Node, folder string) (string, error) {
	path, err := input.Word(node)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), node.Wrap(err)
	}
	return filepath.Join(folder, path), nil
}

// readEndpoint never quotes the address in an error, since it may hold a secret.
func readEndpoint(node *input.Node) (string, error) {
	if strings.ContainsAny(node.Text, "@?#") {
		return "", node.Errorf("endpoint holds a user, a password or a query; give the bare address, and put credentials in the environment")
	}
	address := node.Text
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	if parsed, err := url.Parse(address); err != nil || node.Kind != input.String || parsed.Host+parsed.Path == "" {
		return "", node.Errorf("endpoint is not an address; write https://HOST or HOST:PORT")
	}
	return node.Text, nil
}

var secretKey = regexp.MustCompile(`(?i)^[\w-]*?(key|token|secret|password|passwd|credentials?|authorization|auth|bearer)\b`)

// refuseSecrets runs before any other check, whose message might quote a value.
func refuseSecrets(node *input.Node) error {
	for _, item := range node.Items {
		if node.Kind == input.Map && secretKey.MatchString(item.Key) {
			return item.Errorf("%s is a secret, and a rooms file holds none; remove it, and set it in the worker's environment",
				input.Shorten(secretKey.FindString(item.Key)))
		}
		if err := refuseSecrets(item); err != nil {
			return err
		}
	}
	return nil
}
