package bundle

import (
	"encoding"
	"fmt"
	"go/token"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// storedFields lists the JSON fields under a stored type, in order, and fails if it reaches an exported struct.
func storedFields(t *testing.T, path string, typ reflect.Type) (fields []string) {
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Map {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct || reflect.PointerTo(typ).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil
	}
	if token.IsExported(typ.Name()) {
		t.Errorf("%s is stored as %s, where a new field would void every bundle", path, typ)
	}
	for field := range typ.Fields() {
		inner := path
		if !field.Anonymous {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			inner += "." + name
			fields = append(fields, strings.TrimSpace(inner+" "+options))
		}
		fields = append(fields, storedFields(t, inner, field.Type)...)
	}
	return fields
}

// The list of fields was made from the release's own types, and is never made again.
func TestFormat1IsFrozen(t *testing.T) {
	got := slices.Concat(storedFields(t, "manifest", reflect.TypeFor[planV1]()), storedFields(t, "receipts", reflect.TypeFor[receiptFileV1]()))
	for _, kind := range slices.Sorted(maps.Keys(newLineV1)) {
		got = append(got, storedFields(t, string(kind), reflect.TypeOf(newLineV1[kind]()))...)
	}
	list, err := os.ReadFile("testdata/format-1-fields.txt")
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Split(strings.TrimSpace(string(list)), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("format 1 has %q where it was released with %q; a change needs a new format", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Errorf("format 1 has %d fields, and was released with %d; a change needs a new format", len(got), len(want))
	}
}

// A filler gives every exported field a value other than zero, each text and number its own.
type filler struct {
	count int
	skip  []string
}

func filled[T any](f *filler) *T {
	value := new(T)
	f.fill(reflect.ValueOf(value).Elem())
	return value
}

func (f *filler) fill(v reflect.Value) {
	f.count++
	switch v.Kind() {
	case reflect.Struct:
		for about, field := range v.Fields() {
			if field.CanSet() && !slices.Contains(f.skip, v.Type().Name()+"."+about.Name) {
				f.fill(field)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Array:
		reflect.Copy(v, reflect.ValueOf(record.Sum(fmt.Append(nil, f.count))))
	case reflect.String:
		v.SetString(fmt.Sprint("text ", f.count))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Uint8:
		v.SetUint(uint64(record.Kernel))
	default:
		v.Set(reflect.ValueOf(f.count).Convert(v.Type()))
	}
}

// A new field of an exported struct fails these tests until the newest format has a
// place for it. Make the writer drop or refuse it in format 1, and list it here.
func TestFormat1KeepsEveryField(t *testing.T) {
	keepsEveryField(t, format1{}, strings.Fields(`Receipt.CPUMicros Entry.Path Entry.WantsNode Counts.Approximate Counts.Unchecked
		Request.Argv Request.Env Request.Folders Request.Outputs File.Digest File.Size File.Executable
		Template.Argv Template.Env Template.Folders Template.Outputs FileTemplate.Digest FileTemplate.Size FileTemplate.Executable
		Source.Executable Source.Large Agree.Compare Agree.RTol Agree.ATol Plan.Fresh
		Plan.Search Plan.OtherMetrics Receipt.OriginalDigest
		Plan.Suite Entry.Place Task.System Template.TimeMS Template.User Template.Sandbox Request.User Request.Sandbox Traits.Network
		Task.Lasting Template.Folder Template.Process Request.Folder Request.Process Request.ReadBytes Request.Label
		Room.Key Run.RoomSig Run.RoomKey sealLine.Timestamp`))
}

func TestFormat2KeepsEveryField(t *testing.T) {
	keepsEveryField(t, format2{}, []string{"Run.RoomKey"})
}

func keepsEveryField(t *testing.T, format format, later []string) {
	key, err := record.GenerateKey()
	if err != nil {
		t.Fatal(err)
	}
	f := &filler{skip: later}
	start, room, seal, run := filled[startLine](f), filled[roomLine](f), filled[sealLine](f), filled[runLine](f)
	start.Type, room.Type, seal.Type, run.Type = typeStart, typeRoom, typeSeal, typeRun
	want := filled[plan.Plan](f)
	if run.Envelope, err = run.Sign(key); err != nil {
		t.Fatal(err)
	}
	if room.Key != nil {
		room.Key = key.Public()
	}
	lines := []line{start, room, seal, run}
	if format.number() > 1 {
		run.Envelope.Signatures[0].KeyID = record.Digest{} // as format 2 writes it
		if run.original, err = openOriginal(key.Public(), run.Envelope); err != nil {
			t.Fatal(err)
		}
		round := filled[roundLine](f)
		round.Type, lines = typeRound, append(lines, round)
	}
	for _, want := range lines {
		text, err := format.encodeLine(want, key)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := format.decodeLine(text, true); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("a field was lost (%v) in %s", err, text)
		}
	}

	want.Sources = plan.Sources{} // they are stored beside the plan
	text, err := format.encodePlan(want)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := format.decodePlan(text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("a field was lost (%v) in %s", err, text)
	}
}
