package scoreboard_test

import (
	"strings"
	"testing"

	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
)

func lasting() bt.Batch {
	batch := live()
	batch.Plan.Task.Lasting, batch.Rooms[0].Engines[record.Processes], batch.Rooms[0].Network = true, "sh", true
	batch.Sessions, batch.Answer = nil, nil
	batch.Calls = []*record.Request{
		{Sandbox: &record.Sandbox{Workdir: "/work"}, Label: "unnamed"},
		{Steps: []string{"start"}, Argv: []string{"sh", "-c", "cat >log"}, Env: []string{"A=b c"}, Folder: "src", User: "root", Process: "web"},
		{Steps: []string{"input"}, Process: "web", Files: []record.File{{Path: record.StdinPath, Content: "status please"}}},
		{Artifacts: []string{"log"}, ReadBytes: 100},
		{Steps: []string{"exec"}, Argv: []string{"sh", "-c", "cd src\nmake \x1b"}},
		{Files: []record.File{{Path: "blob", Content: record.Bytes(strings.Repeat("\x00\xff", 99))}}},
		{Label: "sample <7>"},
	}
	for _, call := range batch.Calls {
		call.Protocol, call.Kind = record.Protocol, record.KindProject
	}
	return batch
}

func TestALastingSessionIsShownAsTheAgentMadeIt(t *testing.T) {
	b := write(t, lasting())
	wantJSON(t, render(t, scoreboard.JSON, b), `{"sessions": [{"session": 0, "label": "sample <7>", "calls": 7}]}`)
	var shown strings.Builder
	must(t, scoreboard.Show(t.Context(), &shown, b, 0, "calls"))
	wantAll(t, shown.String(), "label    sample <7>", "send input to process web", "status please",
		"> $ sh -c 'cd src\n    > make \\x1b'", "blob, which is not text:\n    … 198 bytes left out",
		"$ A='b c' sh -c 'cat >log'  # in src, as root, in the background, as process web")
	wantAll(t, render(t, summary, b), "asked for a network had one")
	if strings.Contains(shown.String(), "-replay") {
		t.Error("it offers a replay, which report refuses")
	}
}
