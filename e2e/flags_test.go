//go:build unix

package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// With FANSEAL_TEST_COMMANDS set to the first release's commands, this passes too.
func TestReleasedCommandLinesKeepTheirExitCodes(t *testing.T) {
	u := newUser(t)
	list, err := os.ReadFile("testdata/exit-codes.txt")
	u.must(err)
	sweep := u.sweep("if (!params.x) throw 1", "parameters: {x: [1]}")
	u.Write("rooms.yaml", "rooms: [quickjs, goja]")
	u.Write("broken.yaml", "rooms: [goja, {name: box, provider: docker, image: none, endpoint: 'unix://"+u.Path("no.sock")+"'}]")
	u.Write("known.yaml", "known: []")
	digests := "# a remark\n\n" + u.Run("enqueue", sweep, "-dry-run", "-digests").Want(0).Stdout
	for _, name := range []string{"digests", "digests.json", "digests.yaml", "digests.YML"} {
		u.Write(name, digests)
	}
	// The test holds this port, and speaks no Redis on it.
	noRedis := httptest.NewServer(http.NotFoundHandler())
	defer noRedis.Close()
	placeholders := strings.NewReplacer("''", "", "NO_REDIS", "redis://"+noRedis.Listener.Addr().String())
	for line := range strings.Lines(string(list)) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		for i := range words {
			words[i] = placeholders.Replace(words[i])
		}
		if result := u.Start(words[1], words[2:]...).Wait(); strconv.Itoa(result.Code) != words[0] {
			t.Errorf("%sexited %d: %s", line, result.Code, result.Stderr)
		}
	}
}

func TestReleasedFlagsKeepTheirKindsAndDefaults(t *testing.T) {
	u := newUser(t)
	list, err := os.ReadFile("testdata/flags.txt")
	u.must(err)
	// Each sample is refused by the kinds that are narrower than its own.
	samples := map[string]string{"switch": "true", "integer": "1", "number": "1.5", "duration": "1s", "text": "x"}
	help, args := map[string]string{}, map[string][]string{}
	for _, line := range strings.Split(strings.TrimSpace(string(list)), "\n")[1:] {
		words := append(strings.Fields(line), "")
		command, name, kind, byDefault := words[0], words[1], words[2], words[3]
		if help[command] == "" {
			help[command] = u.Run(command, "-help").Want(0).Stdout
		}
		listed := regexp.MustCompile(`(?m)^  -` + name + `( \S+)?\n    \t.*?(?:\(default (\S+)\))?$`).FindStringSubmatch(help[command])
		switch {
		case listed == nil:
			t.Errorf("%s has lost -%s", command, name)
			continue
		case (listed[1] == "") != (kind == "switch"):
			t.Errorf("%s -%s was released with the kind %s", command, name, kind)
		case listed[2] != byDefault:
			t.Errorf("%s -%s has the default %q, and was released with %q", command, name, listed[2], byDefault)
		}
		args[command] = append(args[command], "-"+name+"="+samples[kind])
	}
	for command := range help {
		// The values are parsed in order, and then -help ends the command.
		u.Run(command, append(args[command], "-help")...).Want(0, "Flags:")
	}
}
