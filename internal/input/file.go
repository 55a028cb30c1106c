package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// MaxDocumentBytes bounds a YAML or JSON file.
const MaxDocumentBytes = 8 << 20

// ReadFile returns the content of an ordinary file of at most limit bytes. It
// checks the file's type first, since opening a pipe would block. Its errors use
// shown as the file's name, and have no [Place].
func ReadFile(path, shown string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, FileError(path, shown, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a file", shown)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is a pipe, socket or device; save its content as an ordinary file", shown)
	case info.Size() > limit:
		return nil, tooLarge(shown, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, FileError(path, shown, err)
	}
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, FileError(path, shown, err)
	}
	if int64(len(content)) > limit {
		return nil, tooLarge(shown, limit)
	}
	return content, nil
}

func tooLarge(shown string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %s; split it, or check that it is the right file", shown, FormatSize(limit))
}

// FileError explains why path could not be opened, and suggests a similar name.
func FileError(path, shown string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s: %w; check the path and its permissions", shown, err)
	}
	var names []string
	neighbours, _ := os.ReadDir(filepath.Dir(path)) // With no folder there is no suggestion.
	for _, entry := range neighbours {
		if entry.Name() != filepath.Base(path) {
			names = append(names, entry.Name())
		}
	}
	fix := "check the path"
	if near := Nearest(filepath.Base(path), names); near != "" {
		fix = "did you mean " + Quote(near) + "?"
	}
	return fmt.Errorf("%s: %w; %s", shown, fs.ErrNotExist, fix)
}

// A Text is a file's content as UTF-8, with no byte-order mark and \n ending each line.
type Text struct {
	File    string
	Content string
	// Guessed is the first line that was not UTF-8, in which case the file was
	// read as Windows-1252. Otherwise it is 0.
	Guessed int
	// Format1 asks for the first release's reading, which had no limit on items.
	Format1 bool
}

// Notices returns a notice if the encoding was guessed. It ends with the fix.
func (t Text) Notices(fix string) []string {
	if t.Guessed == 0 {
		return nil
	}
	return []string{Place{t.File, t.Guessed}.Noticef("this is not UTF-8, so the file was read as Windows-1252; %s", fix)}
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode reads UTF-8, UTF-16 or UTF-32, and failing those Windows-1252.
func Decode(file string, data []byte) (Text, error) {
	if err := refuseWorkbook(file, data); err != nil {
		return Text{}, err
	}
	text := Text{File: file}
	from := wideEncoding(data)
	if from == nil {
		data = bytes.TrimPrefix(data, []byte("\ufeff"))
		if !utf8.Valid(data) {
			from, text.Guessed = charmap.Windows1252, firstNonUTF8Line(data)
		}
	}
	if from != nil {
		var err error
		if data, err = from.NewDecoder().Bytes(data); err != nil {
			return Text{}, Place{File: file}.Errorf("cannot decode the text: %w; save it as UTF-8", err)
		}
	}
	return text.with(data)
}

// An Encoding is one that a user named.
type Encoding struct {
	name string
	from encoding.Encoding
}

// ReadEncoding reads an encoding's name, as web pages give it.
func ReadEncoding(n *Node) (*Encoding, error) {
	from, err := htmlindex.Get(n.Text)
	if err != nil {
		return nil, n.Want("a name such as utf-8, windows-1252, windows-1251, shift_jis, gbk, big5 or euc-kr")
	}
	return &Encoding{n.Text, from}, nil
}

// Decode reads text in the encoding, and refuses bytes that have no meaning in it.
func (e *Encoding) Decode(file string, data []byte) (Text, error) {
	if err := refuseWorkbook(file, data); err != nil {
		return Text{}, err
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(e.from.NewDecoder()), data)
	if err != nil {
		return Text{}, Place{File: file}.Wrap(err)
	}
	text, err := Text{File: file}.with(data)
	// A decoder puts U+FFFD in place of such bytes.
	if at := strings.IndexRune(text.Content, utf8.RuneError); at >= 0 {
		return Text{}, text.at(at).Errorf("this line has a character that is damaged, or is not %s; type it again, or correct the sweep's encoding", e.name)
	}
	return text, err
}

func refuseWorkbook(file string, data []byte) error {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return Place{File: file}.Errorf("this is a workbook or an archive, not text; save it as plain text, such as CSV")
	}
	return nil
}

// with returns the text with decoded data as its content.
func (t Text) with(data []byte) (Text, error) {
	// Old tools end a file with Ctrl-Z.
	t.Content = strings.TrimSuffix(strings.TrimLeft(string(data), "\ufeff"), "\x1a")
	if strings.Contains(t.Content, "\r") {
		t.Content = lineEnds.Replace(t.Content)
	}
	if at := strings.IndexByte(t.Content, 0); at >= 0 {
		return Text{}, t.at(at).Errorf("a zero byte, so this is not a text file; save it as UTF-8 text")
	}
	if strings.HasPrefix(t.Content, "```") {
		return Text{}, t.at(0).Errorf("the file starts with a Markdown fence; remove its first and last lines")
	}
	return t, nil
}

// at returns the place of a byte of the content.
func (t Text) at(offset int) Place {
	return Place{t.File, 1 + strings.Count(t.Content[:offset], "\n")}
}

// wideEncoding recognises UTF-16 and UTF-32 by a byte-order mark. With no mark,
// UTF-16 shows as a zero byte in each of the first two characters.
func wideEncoding(data []byte) encoding.Encoding {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	zeroes := func(at int) bool {
		return len(data) >= 4 && data[at] == 0 && data[at+2] == 0 && data[1-at] != 0 && data[3-at] != 0
	}
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xff\xfe"), zeroes(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case starts("\xfe\xff"), zeroes(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

func firstNonUTF8Line(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			break
		}
	}
	return number
}

// Load reads a YAML or JSON file, and returns its tree and any notices.
func Load(path string) (*Node, []string, error) { return LoadAs(path, false) }

// LoadAs is [Load] with a choice of [Text.Format1].
func LoadAs(path string, format1 bool) (*Node, []string, error) {
	data, err := ReadFile(path, path, MaxDocumentBytes)
	if err != nil {
		return nil, nil, Place{}.Wrap(err)
	}
	text, err := Decode(path, data)
	if err != nil {
		return nil, nil, err
	}
	text.Format1 = format1
	root, err := Parse(text)
	return root, text.Notices("save it as UTF-8"), err
}
