package scoreboard_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// rich has nested parameters, several metrics, a curve and files of each kind. Its markup would call the address.
func rich(address string) bt.Batch {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 30))); err != nil {
		panic(err)
	}
	active := `<script>top.pwned=1;fetch("` + address + `")</script><image href="` + address + `" width="9" height="9"/>`
	batch := commandBatch("rich", 1, func(ask bt.Ask) bt.Answer {
		n, seed := ask.Trial/3, ask.Trial%3
		if ask.Trial == 10 {
			return bt.Answer{Ending: record.EndExit, Stderr: "it diverged\n"}
		}
		return printing(
			fmt.Sprintf("epoch %d done\n{\"ok\":true,\"cost\":%d,\"steps\":%d,\"eval\":{\"loss\":[9,4,%d,1]}}\n", ask.Trial, 10*n+seed, []int{2500, 1900, 1900, 800}[n], n),
			"out/plot.png", picture.String(), "out/page.html", active, "out/raw.bin", "\x00\x01",
			"out/plot.svg", `<svg xmlns="http://www.w3.org/2000/svg" width="200" height="100"><rect width="200" height="100" fill="#c00"/>`+active+`</svg>`)
	})
	p := batch.Plan
	p.Seeds, p.Program.Template.Outputs, p.Program.Template.Argv = bt.Numbers(3), []string{"out"}, []string{"./sim"}
	p.OtherMetrics = []plan.Metric{{Name: "steps", Goal: plan.Minimize, Reduce: plan.Mean}}
	p.CandidateAxes = []plan.Axis{
		bt.Axis("optimizer", `{"lr":0.0031622776601683794,"name":"adam w","eps":1}`, `{"lr":0.1,"name":"sgd","eps":1}`), bt.Axis("kd", "10", "30"),
	}
	bt.AddFile(p, "sim", "#!/bin/sh\necho simulating\n", true)
	return batch
}

func allOf(files map[string][]byte) string {
	var all []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		all = append(all, files[name]...)
	}
	return string(all)
}

func checkSite(t *testing.T, b *bundle.Bundle, files map[string][]byte) error {
	t.Helper()
	return scoreboard.CheckSite(t.Context(), b, files["index.html"], func(name string) ([]byte, error) {
		if content, ok := files[name]; ok {
			return content, nil
		}
		return nil, fs.ErrNotExist
	})
}

func TestEveryFileOfASiteIsPinnedAndChecked(t *testing.T) {
	b := write(t, rich("away"))
	good := site(t, b, scoreboard.Options{Published: true})
	must(t, checkSite(t, b, good))
	must(t, scoreboard.CheckPage(t.Context(), b, good["index.html"]))
	must(t, checkSite(t, b, map[string][]byte{"index.html": []byte(render(t, page, b))}))

	names := slices.DeleteFunc(slices.Sorted(maps.Keys(good)), func(name string) bool { return !scoreboard.IsDetails(name) })
	if len(names) != 4 || len(good) != 5 {
		t.Fatalf("the details are %q, of %d files", names, len(good))
	}
	for i, name := range names {
		digest, other := record.Sum(good[name]), names[(i+1)%len(names)]
		wantAll(t, strings.ReplaceAll(string(good["index.html"]), "&#43;", "+"), "&#39;sha256-"+base64.StdEncoding.EncodeToString(digest[:]))
		for want, damage := range map[string]func(files map[string][]byte){
			name + " is missing":                    func(files map[string][]byte) { delete(files, name) },
			name + " is not what the bundle gives":  func(files map[string][]byte) { files[name] = slices.Concat(good[name], []byte(" ")) },
			other + " is not what the bundle gives": func(files map[string][]byte) { files[name], files[other] = good[other], good[name] },
		} {
			files := maps.Clone(good)
			damage(files)
			wantAll(t, fmt.Sprint(checkSite(t, b, files)), want)
		}
	}
	// A page cannot shed the check of its files by saying that it has none.
	good["index.html"] = bytes.Replace(good["index.html"], []byte(" details=true"), nil, 1)
	wantAll(t, fmt.Sprint(checkSite(t, b, good)), "not what the bundle gives")
}

func TestSiteStopsAtAFailedWrite(t *testing.T) {
	full, writes := errors.New("the disk is full"), map[string]bool{}
	err := scoreboard.Site(t.Context(), write(t, grid()), scoreboard.Options{}, func(name string, _ []byte) error {
		writes[name] = true
		return full
	})
	if !errors.Is(err, full) || writes["index.html"] {
		t.Errorf("got %v, after writing %v", err, writes)
	}
}

func TestDetailsKeepTheCheckerToItself(t *testing.T) {
	batch := folder()
	p, answer := batch.Plan, batch.Answer
	key := plan.Source{Name: "key.txt", Digest: p.Sources.Add([]byte("the answer key"))}
	p.Checker.Files, p.Program.Files = []plan.Source{key}, []plan.Source{key}
	batch.Answer = func(ask bt.Ask) bt.Answer {
		made := answer(ask)
		if ask.Stage == record.StageChecker {
			made.Stdout = "expected 4242\n" + strings.Replace(made.Stdout, "{", `{"hint":"try 4242","errors":[3,2,1],`, 1)
			made.Stderr = "warning at " + bt.CheckerSource
		}
		return made
	}
	files := site(t, write(t, batch), scoreboard.Options{})
	delete(files, "index.html")
	wantAll(t, allOf(files), "simulate(params)", `"name":"errors"`)
	wantNone(t, allOf(files), "scoreAgainstTheAnswerKey", "the answer key", "key.txt", "expected 4242", "try 4242")
}

func TestDetailsCutWhatIsLarge(t *testing.T) {
	values := slices.Repeat([]string{"1"}, 5000)
	values[3333] = "77"
	b := write(t, commandBatch("big", 1, func(bt.Ask) bt.Answer {
		return printing("first"+strings.Repeat("-", 100_000)+"\n"+`{"ok":true,"cost":1,"loss":[`+strings.Join(values, ",")+"]}",
			"logs/long.txt", strings.Repeat("x", 65536+123), "logs/huge.npy", trajectory(1))
	}))
	files := site(t, b, scoreboard.Options{})
	delete(files, "index.html")
	text := allOf(files)
	wantAll(t, text, `"head":["first---`, `"omitted":123,`, `"length":5000`, "[3333,77]", "[4999,1]", `"path":"logs/huge.npy"`)
	if len(text) > 160_000 {
		t.Errorf("the details have %d bytes", len(text))
	}
}

func TestEqualCandidatesShareARankOnThePage(t *testing.T) {
	text := words(render(t, page, write(t, sixteenTied())))
	for n := range 16 {
		wantAll(t, text, fmt.Sprintf(" 1 %d 2 of 2 34–100%% 7 7 tied ", n))
	}
	wantAll(t, text, " 17 16 0 of 2 0–66% 9 9 2 of 2")
}

func sixteenTied() bt.Batch {
	p := scoredPlan("tied")
	p.CandidateAxes, p.Seeds = []plan.Axis{bt.Axis("n", bt.Numbers(17)...)}, bt.Numbers(2)
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer { return metrics(whole(ask, "n") < 16, 7+whole(ask, "n")/16*2) }}
}
