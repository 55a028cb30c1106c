// Package protofields reads and writes protocol buffer messages by field
// number, for a client that needs a few messages of a large schema. It
// registers no names, so it can share a binary with the schema's generated code.
package protofields

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Number is a field's number in its message.
type Number = protowire.Number

// A Message is an encoded message. The With methods add a field, as append
// does. The others read one, and give the zero value if it is absent.
type Message []byte

// With adds a nested message.
func (m Message) With(n Number, nested Message) Message { return m.WithBytes(n, nested) }

// WithBytes adds a bytes field.
func (m Message) WithBytes(n Number, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, n, protowire.BytesType), value)
}

// WithText adds a string field, once for each value.
func (m Message) WithText(n Number, values ...string) Message {
	for _, value := range values {
		m = m.WithBytes(n, []byte(value))
	}
	return m
}

// WithInt adds an integer or enum field.
func (m Message) WithInt(n Number, value int64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, n, protowire.VarintType), uint64(value))
}

// WithTrue adds a bool field that is set.
func (m Message) WithTrue(n Number) Message { return m.WithInt(n, 1) }

// WithMap adds a map from strings to strings, in the order of its keys.
func (m Message) WithMap(n Number, entries map[string]string) Message {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		m = m.With(n, Message{}.WithText(1, key).WithText(2, entries[key]))
	}
	return m
}

type field struct {
	number  Number
	kind    protowire.Type
	integer uint64
	bytes   []byte
}

// Fields are a parsed message. A nested message is parsed when it is read, and
// damage there is reported by the Err of every Fields from the same Parse.
type Fields struct {
	list []field
	err  *error
}

// Parse splits a message into its fields. Check Err after reading them.
func Parse(m Message) Fields { return parse(m, new(error)) }

func parse(m Message, err *error) Fields {
	f := Fields{err: err}
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			*err = fmt.Errorf("a damaged protocol buffer: %w", protowire.ParseError(size))
			return Fields{err: err}
		}
		_, _, tag := protowire.ConsumeTag(m)
		next := field{number: number, kind: kind}
		switch kind {
		case protowire.VarintType:
			next.integer, _ = protowire.ConsumeVarint(m[tag:])
		case protowire.BytesType:
			next.bytes, _ = protowire.ConsumeBytes(m[tag:])
		default:
		}
		f.list = append(f.list, next)
		m = m[size:]
	}
	return f
}

// Err reports damage in whatever has been read so far.
func (f Fields) Err() error { return *f.err }

func (f Fields) all(n Number, kind protowire.Type) []field {
	var found []field
	for _, candidate := range f.list {
		switch {
		case candidate.number != n:
		case candidate.kind != kind:
			*f.err = fmt.Errorf("field %d of a protocol buffer has wire type %d, not %d", n, candidate.kind, kind)
		default:
			found = append(found, candidate)
		}
	}
	return found
}

func (f Fields) last(n Number, kind protowire.Type) field {
	found := f.all(n, kind)
	if len(found) == 0 {
		return field{}
	}
	return found[len(found)-1]
}

// Has reports whether a field is present.
func (f Fields) Has(n Number) bool {
	return slices.ContainsFunc(f.list, func(candidate field) bool { return candidate.number == n })
}

// Besides returns the numbers of the fields that are present and not among known.
func (f Fields) Besides(known ...Number) []Number {
	var others []Number
	for _, candidate := range f.list {
		if !slices.Contains(known, candidate.number) {
			others = append(others, candidate.number)
		}
	}
	slices.Sort(others)
	return slices.Compact(others)
}

// Int reads an integer or enum field.
func (f Fields) Int(n Number) int64 { return int64(f.last(n, protowire.VarintType).integer) }

// Bool reads a bool field.
func (f Fields) Bool(n Number) bool { return f.Int(n) != 0 }

// Bytes reads a bytes field.
func (f Fields) Bytes(n Number) []byte { return f.last(n, protowire.BytesType).bytes }

// Text reads a string field.
func (f Fields) Text(n Number) string { return string(f.Bytes(n)) }

// Texts reads a repeated string field.
func (f Fields) Texts(n Number) []string {
	var texts []string
	for _, found := range f.all(n, protowire.BytesType) {
		texts = append(texts, string(found.bytes))
	}
	return texts
}

// In reads a nested message. One that was sent in parts is merged, as the encoding requires.
func (f Fields) In(n Number) Fields {
	merged := Fields{err: f.err}
	for _, part := range f.Each(n) {
		merged.list = append(merged.list, part.list...)
	}
	return merged
}

// Each reads a repeated message field.
func (f Fields) Each(n Number) []Fields {
	var each []Fields
	for _, found := range f.all(n, protowire.BytesType) {
		each = append(each, parse(found.bytes, f.err))
	}
	return each
}

// Map reads a map from strings to strings.
func (f Fields) Map(n Number) map[string]string {
	entries := map[string]string{}
	for _, entry := range f.Each(n) {
		entries[entry.Text(1)] = entry.Text(2)
	}
	return entries
}

// Codec lets gRPC carry a *Message as it is.
type Codec struct{}

// Name is the content subtype of protocol buffers.
func (Codec) Name() string { return "proto" }

// Marshal returns the bytes of a *Message.
func (Codec) Marshal(v any) ([]byte, error) {
	m, ok := v.(*Message)
	if !ok {
		return nil, fmt.Errorf("cannot send a %T", v)
	}
	return *m, nil
}

// Unmarshal copies data into a *Message.
func (Codec) Unmarshal(data []byte, v any) error {
	m, ok := v.(*Message)
	if !ok {
		return fmt.Errorf("cannot receive a %T", v)
	}
	*m = slices.Clone(data)
	return nil
}
