package roomsfile_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/roomsfile"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// attic is a provider that nothing else knows of, with a setting of its own.
var attic = providers.Provider{
	Name: "attic", Open: openAttic, Concurrency: 7, Languages: []record.Language{record.JavaScript},
	Settings:    []string{"image"},
	OwnSettings: []providers.Setting{{Key: "corner", Description: "The corner of the attic to use."}},
}

var withAttic = append(slices.Clone(wired), attic)

type atticRoom struct{ corner string }

func openAttic(_ context.Context, config providers.Config) (providers.Room, error) {
	if config.OwnSettings["corner"] == "" {
		return nil, errors.New("an attic room needs a corner")
	}
	return atticRoom{config.OwnSettings["corner"]}, nil
}

func (atticRoom) Close() error { return nil }

func (r atticRoom) Traits() record.Traits {
	return record.Traits{
		Provider: "attic", Isolation: record.Process, Environment: "attic in " + r.corner,
		Engines: map[record.Language]record.Engine{record.JavaScript: "v8"},
	}
}

// Run answers the smoke test.
func (atticRoom) Run(context.Context, providers.Job) (providers.Answer, error) {
	return providers.Answer{Ending: record.EndOK, Result: record.Result{Output: record.Output{Stdout: "42\n"}}}, nil
}

func TestANewProviderIsCheckedByTheParserAndTheSchema(t *testing.T) {
	schema := filepath.Join(t.TempDir(), "rooms.schema.json")
	if err := os.WriteFile(schema, generateSchema(t, withAttic), 0o600); err != nil {
		t.Fatal(err)
	}
	f := newFormat(t, schema, func(path string) error {
		_, err := roomsfile.Load(path, withAttic)
		return err
	})
	f.want(t, true, "rooms: [%s]", "attic", "{name: attic, corner: north, image: a, warm: 1}", "{name: a, provider: attic, corner: 1}")
	f.want(t, false, "rooms: [%s]", "{name: attic, runtime: runsc}", "{name: attic, corner: [a]}", "{name: docker, corner: north}")
	rooms(t).want(t, false, "rooms: [%s]", "attic", "{name: docker, corner: north}")

	for room, want := range map[string]string{
		"atic":                          `did you mean "attic"?`,
		"{name: attic, conrer: north}":  `did you mean "corner"?`,
		"{name: docker, corner: north}": "corner does not apply to the provider docker; remove it, or use attic",
		"{name: e2b, image: a}":         " or attic",
	} {
		err, _ := f.judge(t, "rooms: ["+room+"]")
		inputtest.WantError(t, err, want)
	}
}

func TestANewProvidersRoomOpens(t *testing.T) {
	known := cli.Providers{Providers: withAttic}
	folder := inputtest.Write(t, inputtest.Files{"rooms.yaml": "rooms: [{name: loft, provider: attic, corner: north}]"})
	configs := must[[]providers.Config](t)(known.ChooseRooms(filepath.Join(folder, "rooms.yaml"), nil, nil))
	opened := known.Open(t.Context(), &cli.Console{Out: io.Discard, Err: io.Discard}, configs)
	defer opened.Close()
	if len(opened.Workers) != 1 {
		t.Fatalf("the room sits out: %+v", opened.SatOut)
	}
	if offer := opened.Workers[0].Offer(); offer.Room.Name != "loft" || offer.Room.Environment != "attic in north" || offer.Slots != 7 {
		t.Errorf("got %+v", offer)
	}
}

func TestDescriptionsNameOnlyKeysOfTheFile(t *testing.T) {
	keys := choices(tree(t, rooms(t).schemaFile), "", map[string][]string{})["/room"]
	for _, key := range (schemaData{wired}).Keys() {
		if !slices.Contains(keys, key) {
			t.Errorf("%v take %s, which is no key; list it in OwnSettings", wired.Taking(key).Names(), key)
		}
	}
}
