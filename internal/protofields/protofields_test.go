package protofields

import (
	"maps"
	"slices"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
)

func TestGeneratedCodeReadsWhatIsWritten(t *testing.T) {
	labels := map[string]string{"a": "1", "b": ""}
	var info errdetails.ErrorInfo
	if err := proto.Unmarshal(Message{}.WithText(1, "why").WithMap(3, labels), &info); err != nil {
		t.Fatal(err)
	}
	if info.GetReason() != "why" || !maps.Equal(info.GetMetadata(), labels) {
		t.Errorf("got %v", &info)
	}
	var negative status.Status
	if err := proto.Unmarshal(Message{}.WithInt(1, -1), &negative); err != nil || negative.GetCode() != -1 {
		t.Errorf("got %v, %v", &negative, err)
	}
}

func TestDamageIsReported(t *testing.T) {
	cut := Message{}.WithText(1, "text")[:3]
	nested := Parse(Message{}.With(2, cut))
	if nested.Err() != nil {
		t.Fatalf("before the damage is read: %v", nested.Err())
	}
	if nested.In(2); nested.Err() == nil {
		t.Error("a cut nested message went unnoticed")
	}
	mistyped := Parse(Message{}.WithInt(1, 7))
	if mistyped.Text(1); mistyped.Err() == nil {
		t.Error("an integer was read as text")
	}
}

func TestPartsOfAMessageAreMerged(t *testing.T) {
	f := Parse(Message{}.With(1, Message{}.WithInt(5, 1)).With(1, Message{}.WithInt(2, 3))).In(1)
	if got := f.Besides(2); !slices.Equal(got, []Number{5}) || f.Int(2) != 3 {
		t.Errorf("other fields %v, field 2 is %d", got, f.Int(2))
	}
}

// FuzzParse holds the reader to the protobuf library's reading of the same bytes.
func FuzzParse(f *testing.F) {
	f.Add([]byte(Message{}.WithText(1, "a", "b").WithText(2, "c").WithMap(3, map[string]string{"k": "v"})))
	f.Add([]byte{0x0a, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		fields := Parse(data)
		reason, labels := fields.Text(1), fields.Map(3)
		var want errdetails.ErrorInfo
		if proto.Unmarshal(data, &want) != nil || fields.Err() != nil {
			return
		}
		if reason != want.GetReason() || !maps.Equal(labels, want.GetMetadata()) {
			t.Errorf("read %q and %v, want %v", reason, labels, &want)
		}
	})
}
