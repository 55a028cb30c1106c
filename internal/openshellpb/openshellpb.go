// Package openshellpb holds the messages of an OpenShell gateway, for the
// provider and its stand-in.
//
// After a change to openshell.proto, run go generate. It needs protoc 3.21, from
// Debian's protobuf-compiler and libprotobuf-dev; go.mod pins the plugin.
package openshellpb

//go:generate sh -c "protoc -I../.. --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --go_out=../.. --go_opt=paths=source_relative internal/openshellpb/openshell.proto"

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Unknown returns the numbers of the fields of m that openshell.proto does not
// declare, or declares with another type. It does not look into nested messages.
func Unknown(m proto.Message) []protowire.Number {
	var numbers []protowire.Number
	for rest := m.ProtoReflect().GetUnknown(); len(rest) > 0; {
		// The decoder has checked these bytes, so the size is never an error code.
		number, _, size := protowire.ConsumeField(rest)
		numbers, rest = append(numbers, number), rest[size:]
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
