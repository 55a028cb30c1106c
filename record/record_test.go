package record_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fanseal/fanseal/record"
)

func signed(tb testing.TB) (*record.PrivateKey, *record.Envelope) {
	tb.Helper()
	key, err := record.GenerateKey()
	if err != nil {
		tb.Fatal(err)
	}
	receipt := record.Receipt{Record: record.Record{Request: record.Sum([]byte("q")), Provider: "goja", Isolation: record.Process}, Trial: 7}
	envelope, err := receipt.Sign(key)
	if err != nil {
		tb.Fatal(err)
	}
	return key, envelope
}

func TestAReceiptIsOnlyItsSignersAndOnlyAsWritten(t *testing.T) {
	_, envelope := signed(t)
	if other, _ := signed(t); envelope.Verify(other.Public()) == nil {
		t.Error("another key verified it")
	}
	for _, edit := range [][2]string{
		{`"trial":7`, `"trial":1,"trial":7`}, {`"trial":7`, `"Trial":7`}, {`"trial":7`, `"trial": 7`},
		{`"trial":7`, `"trial":7,"score":1`}, {`"goja"`, `"e2b"`}, {`"run-record"`, `"other"`},
	} {
		edited := record.Envelope{Payload: bytes.Replace(envelope.Payload, []byte(edit[0]), []byte(edit[1]), 1)}
		if _, err := edited.Receipt(); err == nil {
			t.Errorf("accepted %s in place of %s", edit[1], edit[0])
		}
	}
}

func TestKeyFiles(t *testing.T) {
	key, _ := signed(t)
	path := filepath.Join(t.TempDir(), "k")
	if err := key.Save(path); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key's file is %v, %v; want it owner-only", info, err)
	}
	if other, _ := signed(t); !errors.Is(other.Save(path), fs.ErrExist) {
		t.Error("a key was replaced")
	}
	private, err1 := record.LoadKey(path)
	public, err2 := record.LoadPublicKey(path + ".pub")
	if err := errors.Join(err1, err2); err != nil || private.Public().ID() != key.Public().ID() || public.ID() != key.Public().ID() {
		t.Errorf("the saved key did not come back: %v", err)
	}
	if _, err := record.LoadPublicKey(path); err == nil || !strings.Contains(err.Error(), "PUBLIC KEY") {
		t.Errorf("a private key as a public one: %v", err)
	}
	asWindowsSavesIt := "\xef\xbb\xbf" + strings.ReplaceAll(string(key.Public().PEM()), "\n", "\r\n")
	if err := public.UnmarshalText([]byte(asWindowsSavesIt)); err != nil {
		t.Error(err)
	}
}

func TestCheckRefusesWhatCannotBeAnAnswer(t *testing.T) {
	script := &record.Request{Kind: record.KindJavaScript}
	project := &record.Request{Kind: record.KindProject, Steps: []string{"a"}, Artifacts: []string{"x", "y"}}
	js := func(o record.Output) record.Result { return record.Result{Kind: record.KindJavaScript, Output: o} }
	done := func(command string, files ...record.File) record.Result {
		return record.Result{Kind: record.KindProject, Outcome: 1, Steps: []record.Step{{Command: command}}, Artifacts: files}
	}
	for name, c := range map[string]struct {
		request *record.Request
		result  record.Result
		ending  record.Ending
		ok      bool
	}{
		"at the limit":         {script, js(record.Output{Stdout: "1234"}), record.EndOK, true},
		"over the limit":       {script, js(record.Output{Stdout: "12345"}), record.EndOK, false},
		"out of memory":        {script, js(record.Output{ExitCode: 137}), record.EndMemory, true},
		"a failure called ok":  {script, js(record.Output{ExitCode: 1}), record.EndOK, false},
		"a success called oom": {script, js(record.Output{}), record.EndMemory, false},
		"cut and called ok":    {script, js(record.Output{StdoutTruncated: true}), record.EndOK, false},
		"unhashed steps":       {script, record.Result{Kind: record.KindJavaScript, Steps: []record.Step{{}}}, record.EndOK, false},
		"another kind":         {script, done("a"), record.EndOK, false},
		"a missing file":       {project, done("a", record.File{Path: "y"}), record.EndOK, true},
		"a file not asked for": {project, done("a", record.File{Path: "z"}), record.EndOK, false},
		"a file twice":         {project, done("a", record.File{Path: "x"}, record.File{Path: "x"}), record.EndOK, false},
		"another command":      {project, done("b"), record.EndOK, false},
		"a step skipped":       {project, record.Result{Kind: record.KindProject, Outcome: 1}, record.EndOK, false},
	} {
		if err := c.result.Check(c.request, c.ending, 4); (err == nil) != c.ok {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzBytesKeepEveryByte(f *testing.F) {
	for _, seed := range []string{"", "a\n", "\xff", "\x00", "</script>\u2028\u2029", "\xe2\x80", `"\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var back record.Bytes
		encoded, err := json.Marshal(record.Bytes(text))
		if err := errors.Join(err, json.Unmarshal(encoded, &back)); err != nil || string(back) != text {
			t.Fatalf("%q came back as %q: %v", text, back, err)
		}
		var unquoted string
		if err := json.Unmarshal(record.AppendQuoted(nil, text), &unquoted); err != nil || utf8.ValidString(text) && unquoted != text {
			t.Fatalf("%q was quoted as %q: %v", text, unquoted, err)
		}
	})
}

func FuzzAnAcceptedReceiptSignsToTheSameBytes(f *testing.F) {
	key, envelope := signed(f)
	f.Add(envelope.Payload)
	f.Fuzz(func(t *testing.T, payload []byte) {
		receipt, err := (&record.Envelope{Payload: payload}).Receipt()
		if err != nil {
			return
		}
		if again, err := receipt.Sign(key); err != nil || !bytes.Equal(again.Payload, payload) {
			t.Fatalf("accepted %q, which is not what Sign writes: %v", payload, err)
		}
	})
}

func Example() {
	key, err := record.GenerateKey()
	if err != nil {
		log.Fatal(err)
	}
	request := record.Request{Protocol: record.Protocol, TimeoutMS: 5000, Kind: record.KindJavaScript, Code: "console.log(1+1)"}
	result := record.Result{Kind: record.KindJavaScript, Output: record.Output{Stdout: "2\n"}}
	receipt := record.Receipt{Record: record.Record{Request: request.Digest(), Result: result.Digest()}, Ending: result.Ending()}
	envelope, err := receipt.Sign(key)
	if err != nil {
		log.Fatal(err)
	}

	opened, err := envelope.Receipt()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(envelope.Verify(key.Public()), opened.Result == result.Digest(), opened.Ending)
	// Output: <nil> true ok
}
