package record

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"
)

// Bytes is an exact byte string. In JSON it is an ordinary string when it is
// printable UTF-8, and {"base64": "..."} otherwise, so that no byte is lost.
type Bytes string

// The base64 form is written and read directly, since encoding/json would scan a large file twice more.
const base64Start, base64End = `{"base64":"`, `"}`

// MarshalJSON implements [json.Marshaler].
func (b Bytes) MarshalJSON() ([]byte, error) {
	if !b.printable() {
		return append(base64.StdEncoding.AppendEncode([]byte(base64Start), []byte(b)), base64End...), nil
	}
	return AppendQuoted(make([]byte, 0, len(b)+len(b)/8+2), string(b)), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if text, ok := bytes.CutPrefix(data, []byte(base64Start)); ok {
		if decoded, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSuffix(text, []byte(base64End))); err == nil {
			*b = Bytes(decoded)
			return nil
		}
	}
	if len(data) > 0 && data[0] == '{' {
		var form struct {
			Base64 []byte `json:"base64"`
		}
		err := json.Unmarshal(data, &form)
		*b = Bytes(form.Base64)
		return err
	}
	if string(data) == `""` {
		*b = ""
		return nil
	}
	return json.Unmarshal(data, (*string)(b))
}

func (b Bytes) printable() bool {
	for i := range len(b) {
		if c := b[i]; c < ' ' && c != '\n' && c != '\t' && c != '\r' {
			return false
		}
	}
	return utf8.ValidString(string(b))
}

// AppendQuoted appends s as a string literal that means the same in JSON,
// JavaScript and Python. Requests are built with it, so it never changes: it
// writes \" \\ \n \r \t, \u00xx for other bytes below 0x20, \u2028 and \u2029,
// and every other byte as it is.
func AppendQuoted(dst []byte, s string) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, '\\', 'n')
		case c == '\r':
			dst = append(dst, '\\', 'r')
		case c == '\t':
			dst = append(dst, '\\', 't')
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		case c == 0xe2 && i+2 < len(s) && s[i+1] == 0x80 && s[i+2]&^1 == 0xa8:
			dst = append(dst, '\\', 'u', '2', '0', '2', hexDigits[s[i+2]&15])
			i += 2
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
