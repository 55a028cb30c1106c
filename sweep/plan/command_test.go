package plan_test

import (
	"bytes"
	"testing"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestPlaceholdersAreFilledOnce(t *testing.T) {
	p := &plan.Plan{Seeds: []string{"7"}, CandidateAxes: []plan.Axis{list("k", "0.5"), list("text", `"a b; $(false) ${k}"`), list("dims", `[1,"x"]`)}}
	p.Program = &plan.Stage{Template: plan.Template{
		Kind: record.KindProject, Env: []string{"NOISE=" + plan.NoisePlaceholder},
		Argv:  []string{"./sim", "${text}", "-k${k},$${k}", "${params}", "${args}"},
		Files: []plan.FileTemplate{{Path: plan.ParamsFile, Parts: []plan.Part{{Slot: plan.SlotParamsJSON}}}},
	}}
	got := request(t, p, 0, record.StageProgram, 0)
	equal(t, "argv", got.Argv, []string{
		"./sim", "a b; $(false) ${k}", "-k0.5,${k}", plan.ParamsFile, "--k=0.5", "--text=a b; $(false) ${k}", `--dims=[1,"x"]`, "--seed=7",
	})
	equal(t, "env", got.Env, []string{`NOISE={"seed":7}`})
	equal(t, "params", got.Files[0].Content, `{"k":0.5,"text":"a b; $(false) ${k}","dims":[1,"x"],"seed":7}`+"\n")
}

func TestALargeFileIsStoredInPiecesAndLeftApart(t *testing.T) {
	p := &plan.Plan{Sources: plan.Sources{}}
	content := append(bytes.Repeat([]byte{1}, plan.MaxSourceBytes), 2)
	source, file := p.Sources.AddFile("data", content, false)
	p.Program = &plan.Stage{Files: []plan.Source{source}, Template: plan.Template{Kind: record.KindProject, Files: []plan.FileTemplate{file}}}
	equal(t, "distinct pieces", len(p.Digests()), 2)
	equal(t, "check", p.CheckFiles(), nil)
	equal(t, "files", request(t, p, 0, record.StageProgram, 0).Files, []record.File{{Path: "data", Digest: record.Sum(content), Size: int64(len(content))}})

	file.Parts[0], file.Parts[4] = file.Parts[4], file.Parts[0]
	equal(t, "pieces out of order are refused", p.CheckFiles() != nil, true)
}

func TestLookupPrefersTheVeryNameAndThenTheShortest(t *testing.T) {
	params := plan.Params{
		{Name: "a.b", Value: `{"c":1,"only":2.0}`}, {Name: "a", Value: `{"b":{"c":3},"d.e":4,"d":{"e":5,"f":null},"g":[6]}`},
	}
	for name, want := range map[string]string{
		"a.b": `{"c":1,"only":2.0}`, "a.b.c": "3", "a.b.only": "2.0", "a.d.e": "4", "a.d.f": "null", "a.g.0": "", "a.": "", "b": "",
	} {
		got, found := params.Lookup(name)
		equal(t, name, got, want)
		equal(t, name+" is found", found, want != "")
	}
}

func TestWandbWordsLeaveOutTheEntrysNameAndYieldToAParameter(t *testing.T) {
	p := &plan.Plan{Entries: []plan.Entry{{Source: plan.Source{Name: "f"}}}, CandidateAxes: []plan.Axis{list("k", `["\"null",null]`), list("s", `"true"`)}}
	p.Program = &plan.Stage{Template: plan.Template{Kind: record.KindProject, Argv: []string{"${wandb:args_no_boolean_flags}", plan.JSONPlaceholder}}}
	words := []string{`--k=["\"null",None]`, "--s=true", `{"name":"f","k":["\"null",null],"s":"true"}`}
	equal(t, "argv", request(t, p, 0, record.StageProgram, 0).Argv, words)
	p.CandidateAxes = []plan.Axis{list("wandb:args_json", "null")}
	equal(t, "a parameter of that name", request(t, p, 0, record.StageProgram, 0).Argv, []string{"--wandb:args_json=None", "null"})
}

func TestFlagsSuitArgparse(t *testing.T) {
	p := &plan.Plan{CandidateAxes: []plan.Axis{list("on", "true"), list("off", "false"), list("none", "null"), list("dims", `[1,"a b"]`), list("k", `"true"`)}}
	p.Program = &plan.Stage{Template: plan.Template{Kind: record.KindProject, Argv: []string{"${flags}"}}}
	equal(t, "argv", request(t, p, 0, record.StageProgram, 0).Argv, []string{"--on", "--dims", "1", "a b", "--k=true"})
	p.CandidateAxes = append(p.CandidateAxes, list("flags", `"-O2"`))
	equal(t, "a parameter of that name", request(t, p, 0, record.StageProgram, 0).Argv, []string{"-O2"})
}
