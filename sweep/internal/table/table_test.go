package table_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/sweep/internal/table"
	"github.com/fanseal/fanseal/sweep/plan"
)

// read returns a table's rows as JSON objects, and its notices.
func read(file, text string) (rows, notices string, err error) {
	got, err := table.Reader{}.Parse(file, []byte(text))
	if err != nil {
		return "", "", err
	}
	p := plan.Plan{CandidateAxes: []plan.Axis{got.Axis}}
	for i := range p.Candidates() {
		rows += p.CandidateParams(i).JSON()
	}
	return rows, strings.Join(got.Notices, " "), nil
}

const (
	clean     = "label,kp,kd,clip\ncafé,1200,0.5,true\nwide one,-10,1.125,false\n"
	cleanRows = `{"label":"café","kp":1200,"kd":0.5,"clip":true}{"label":"wide one","kp":-10,"kd":1.125,"clip":false}`
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	german := swap(",", ";", ".", ",")
	forms := map[string]string{
		"clean":                 clean,
		"semicolons":            swap(",", ";"),
		"decimal commas":        german,
		"quoted decimal commas": swap("0.5", `"0,5"`, "1.125", `"1,125"`),
		"tabs":                  swap(",", "\t"),
		"tabs, decimal commas":  swap(",", "\t", ".", ","),
		"bars":                  swap(",", "|"),
		"Windows-1252":          swap("é", "\xe9"),
		"padded":                swap(",", " ,  ", "\n", " \n "),
		"all quoted":            `"` + strings.TrimSuffix(swap(",", `","`, "\n", "\"\n\""), `"`),
		"quoted and padded":     ` "` + strings.TrimSuffix(swap(",", `" , "`, "\n", "\" \n\""), `"`),
		"rows of separators":    swap("\n", "\n,,,\n"),
		"trailing separators":   swap("\n", ",,\n"),
		"empty first column":    "," + swap("\n", "\n,"),
		"row numbers":           swap("label", ",label", "café", "0,café", "wide", "1,wide"),
		"title":                 "Gains\n" + clean,
		"padded titles":         "Gains,,,\nSecond try,,,\n,,,\n" + clean,
		"title with a comma":    "Gains, second try\n\n" + clean,
		"title and semicolons":  "Gains, second try\n" + german,
		"comments":              "# gains\n# kp, then kd\n" + clean,
		"sep line":              "\ufeffsep=;\r\n" + german,
		"header repeated":       swap("wide", "label,kp,kd,clip\nwide"),
		"thousands":             swap("1200", `"1,200"`),
		"German thousands":      strings.Replace(german, "1200", "1.200", 1),
		"French thousands":      strings.Replace(german, "1200", "1\u202f200,0", 1),
		"spreadsheet spelling":  swap("true", "TRUE", "-", "\u2212", "1200", "1.20E+03", "0.5", "０．５"),
	}
	for name, text := range inputtest.Resaved(german) {
		forms[name] = text
	}
	for name, text := range forms {
		want := cleanRows
		if name == "French thousands" || name == "spreadsheet spelling" {
			want = strings.NewReplacer("1200", "1200.0", "-10", "-10.0").Replace(want)
		}
		if rows, _, err := read("t.csv", text); err != nil || rows != want {
			t.Errorf("%s gave %s, %v", name, rows, err)
		}
	}
	lines := strings.ReplaceAll(cleanRows, "}", "}\n")
	for name, text := range inputtest.Resaved(lines) {
		if rows, _, err := read("t.jsonl", text); err != nil || rows != cleanRows {
			t.Errorf("JSON Lines with %s gave %s, %v", name, rows, err)
		}
	}
}

func TestCells(t *testing.T) {
	for _, c := range []struct{ text, rows, notice string }{
		{"kp\n0,5\n1,05\n", `{"kp":0.5}{"kp":1.05}`, ""},
		{"kp\n0,5\n1,25\n", `{"kp":0.5}{"kp":1.25}`, `"0,5" in the column "kp" is read as the number 0.5`},
		{"a\tn\n1\t64,32\n2\t8\n", `{"a":1,"n":64.32}{"a":2,"n":8.0}`, `t.csv:2: "64,32" in the column "n" is read as the number 64.32`},
		{"a;n\n0,5;64,32\n", `{"a":0.5,"n":64.32}`, ""},
		{"a,n\n1,\"[64, 32]\"\n", `{"a":1,"n":"[64, 32]"}`, "is text; keep lists in a .jsonl file"},
		{"a,b,c,d\n0.5,1,2.0,1e3\n2,3,4,\n", `{"a":0.5,"b":1,"c":2.0,"d":1000.0}{"a":2.0,"b":3,"c":4.0}`, ""},
		{"a;b\n2,0;1.000\n-3;null\n", `{"a":2.0,"b":1000}{"a":-3.0,"b":null}`, ""},
		{"# gains\n# kp,kd\n1,2\n", `{"kp":1,"kd":2}`, `named "kp"`},
		{"# run 3, by Ann\n# kp, kd\n0.5,1\n", `{"kp":0.5,"kd":1}`, "t.csv:1: skipped as a title"},
		{"# run 3, by Ann\n# mode, id\nfast,a\n", `{"mode":"fast","id":"a"}`, "t.csv:1: skipped as a title"},
		{"#run 3,Ann\n#kp,kd\n0.5,1\n", `{"kp":0.5,"kd":1}`, "t.csv:1: skipped as a title"},
		{"# run 3, by Ann\n# m, g\n0.5,1\n", `{"m":0.5,"g":1}`, "t.csv:1: skipped as a title"},
		{"# run 3, by Ann\nid,kd\na,1\n", `{"id":"a","kd":1}`, "t.csv:1: skipped as a title"},
		{strings.Repeat("# a note, and more\n", 20) + "# kp;kd\n1;2\n", `{"kp":1,"kd":2}`, "line 21 is the header"},
		{"# gains\n# learning rate\n0.5\n", `{"learning rate":0.5}`, "t.csv:1: skipped as a title"},
		{"# kp,kd\n# run 3, by Ann\n1,2\n", `{"kp":1,"kd":2}`, "t.csv:2: skipped as a comment"},
		{"# mass,len\n# kg,m\n# ---\n# 0,1\n1,2\n# end\n", `{"mass":1,"len":2}`, "t.csv:2: skipped as a comment"},
		{"# max mass,max len\nkg,m\n1,2\n", `{"max mass":1,"max len":2}`, "row of units"},
		{"# kp,kd\nauto,off\n1,2\n", `{"kp":"auto","kd":"off"}{"kp":1,"kd":2}`, `"auto" is text`},
		{"#,hue\n#a,red\nb,2\n", `{"#":"#a","hue":"red"}{"#":"b","hue":2}`, `"red" is text`},
		{"text,n\n# Title,1\n", `{"text":"# Title","n":1}`, ""},
		{"# gains\n# by Ann\nmode\nfast\n", `{"mode":"fast"}`, "line 3 is the header"},
		{"mass,len,n\n[kg],[m],1\n1.0,2,3\n", `{"mass":1.0,"len":2,"n":3}`, "t.csv:2: skipped as a row of units"},
		{"mass,n\nkg,[1]\n1,2\n", `{"mass":1,"n":2}`, "row of units"},
		{"t,n\nmin,-\n1,2\n", `{"t":1,"n":2}`, "row of units"},
		{"t,n\nmin,1\n5,2\n", `{"t":"min","n":1}{"t":5,"n":2}`, `"min" is text`},
		{"t,n\n-,1\n5,2\n", `{"t":"-","n":1}{"t":5,"n":2}`, `"-" is text`},
		{"layers\n64 32\n", `{"layers":"64 32"}`, ""},
		{"hidden layers\n64 32\n", `{"hidden layers":"64 32"}`, `"64 32" is text in the one column`},
		{"drop rates\n0.5 0.1\n0.5 0.2 0.1\n", `{"drop rates":"0.5 0.1"}{"drop rates":"0.5 0.2 0.1"}`, ""},
		{"sep=,\nstart point\n0.5 0.1\n", `{"start point":"0.5 0.1"}`, ""},
		{"id,1 2\na,3 4\n", `{"id":"a","1 2":"3 4"}`, ""},
		{"nan\n1\n", `{"nan":1}`, `"nan" is a column's name`},
		{"#kp\n1\n", `{"kp":1}`, `named "kp"`},
		{"# of runs,kp\n1,2\n", `{"# of runs":1,"kp":2}`, ""},
		{"#runs,runs\n1,2\n", `{"#runs":1,"runs":2}`, ""},
		{"kp,10\n1,2\n", `{"kp":1,"10":2}`, `"10" is a column's name`},
		{"Sales\nland,2018,2019\nfr,1,2\n", `{"land":"fr","2018":1,"2019":2}`, "t.csv:1: skipped as a title"},
		{"2018\n5\n", `{"2018":5}`, `"2018" is a column's name`},
		{"n\n\"2,192,098\"\n\"128,256\"\n", `{"n":2192098}{"n":128256}`, ""},
		{"a,n\n0.5,\"10,000\"\n1,\"12,500\"\n", `{"a":0.5,"n":10000}{"a":1.0,"n":12500}`, ""},
		{"a,n\n0.5,\"1,200\"\n1,950\n", `{"a":0.5,"n":1200}{"a":1.0,"n":950}`, `t.csv:2: "1,200" in the column "n" is read as the number 1200`},
		{"a\tn\n1\t64,32\n2\t64,32,16\n", `{"a":1,"n":"64,32"}{"a":2,"n":"64,32,16"}`, ""},
		{"kp,kd\n-,-\n1,2\n", `{"kp":1,"kd":2}`, "t.csv:2: skipped as a row of units"},
		{"id,kp,g,n\nunit,N·m/rad,m/s^2,epochs\na,1,2,3\n", `{"id":"a","kp":1,"g":2,"n":3}`, "row of units"},
		{",t,mode\n,[K],\n0,1,a\n", `{"t":1,"mode":"a"}`, "row of units"},
		{"kp,kd\nauto,-\n1,2\n", `{"kp":"auto","kd":"-"}{"kp":1,"kd":2}`, `"auto" is text`},
		{"id,kp\nA,-\nB,2\n", `{"id":"A","kp":"-"}{"id":"B","kp":2}`, `"-" is text`},
		{"mass,model\n1.5 kg,7B\n", `{"mass":"1.5 kg","model":"7B"}`, `t.csv:2: "1.5 kg" in the column "mass" is text; for a number`},
		{"size\nm\nl\n", `{"size":"m"}{"size":"l"}`, ""},
		{"kp,\n0.5,\n", `{"kp":0.5}`, ""},
		{"a,b\n1.234,\n,null\n", `{"a":1.234}{"b":null}`, ""},
		{"a,b\nno,2026-01-02\n=1+1,\"x\n\"\"y\"\"\"\n", `{"a":"no","b":"2026-01-02"}{"a":"=1+1","b":"x\n\"y\""}`, ""},
		{"layers,n\n\"64,32\",1\n\"64,32,16\",2\n", `{"layers":"64,32","n":1}{"layers":"64,32,16","n":2}`, ""},
		{"host;n\n10.200.100.100;1\n", `{"host":"10.200.100.100","n":1}`, ""},
		{"mode\nfast\n\nslow\n", `{"mode":"fast"}{"mode":"slow"}`, ""},
		{"#,kp\n1,5\n", `{"#":1,"kp":5}`, ""},
		{"My gains\nkp\n1\n", `{"kp":1}`, "t.csv:1: skipped as a title"},
		{"id,n\n100,1\n007,2\n", `{"id":"100","n":1}{"id":"007","n":2}`, `t.csv:3: "007" starts with a zero`},
		{"kp\n1\nn/a\n", `{"kp":1}{"kp":"n/a"}`, `t.csv:3: "n/a" is text`},
		{"a\nb\n\xe9\n", `{"a":"b"}{"a":"é"}`, "t.csv:3: this is not UTF-8"},
	} {
		rows, notices, err := read("t.csv", c.text)
		if err != nil || rows != c.rows || !strings.Contains(notices, c.notice) || c.notice == "" && notices != "" {
			t.Errorf("%q gave %s, %q, %v", c.text, rows, notices, err)
		}
	}
}

func TestRowsMayDifferInKeys(t *testing.T) {
	rows, _, err := read("t.jsonl", "{\"a\": 1.0}\n{}\n{\"b\": [1e0, {\"c\": null}], \"a\": \"1\"}\n")
	if want := `{"a":1.0}{}{"a":"1","b":[1.0,{"c":null}]}`; err != nil || rows != want {
		t.Errorf("got %s, %v; want %s", rows, err, want)
	}
}

func TestRefusals(t *testing.T) {
	var sparse strings.Builder
	for i := range table.MaxColumns + 1 {
		fmt.Fprintf(&sparse, "{\"k%d\": 1}\n", i)
	}
	for _, c := range []struct{ place, text, want string }{
		{"t.csv:1", "", "no rows"},
		{"t.csv:1", "kp,kd\n", "no rows"},
		{"t.csv:1", "1,2\n3,4\n", "a header of names"},
		{"t.csv:1", "kp,kp\n1,2\n", `"kp" is repeated`},
		{"t.csv:1", "kp,,kd\n1,2,3\n", "column 2 has values and no name"},
		{"t.csv:2", "kp,kd\n0,5,1,5\n", "decimal commas"},
		{"t.csv:2", "a,b\nx,y,z\np,q,r\n", "has 2 columns and this row has 3"},
		{"t.csv:4", "kp,kd\n1,2\n\nExported today\n", "remove any notes"},
		{"t.csv:4", "label,kp\na,1\nb,2\nTotal,3\n", "row of totals"},
		{"t.csv:3", "kp,kd\n1,2\n\"3,4\n5,6\n", "never closed"},
		{"t.csv:2", "kp;kd\n1,234;2\n", `"1,234" in the column "kp" can be read in two ways`},
		{"t.csv:2", "kp;kd\n1.234;2\n", "two ways"},
		{"t.csv:3", "kp;kd\n0.5;0,5\n1.234;2\n", "two ways"},
		{"t.csv:2", "layers\n\"64,32\"\n", "two ways"},
		{"t.csv:2", "a,n\n0.5,\"128,256\"\n1,64\n", `"128,256" in the column "n" can be read in two ways, as a number or a list`},
		{"t.csv:2", "n\n\"128,256,512\"\n", "a number or a list"},
		{"t.csv:2", "a\tn\n0.5\t128,256\n", "a number or a list"},
		{"t.csv:2", "a,n\n1,128 256\n", "a number or a list"},
		{"t.csv:2", "a;n\n0.5;64,32\n", "two ways"},
		{"t.csv:1", "small,64\nlarge,128\n", "a header of names"},
		{"t.csv:1", "a,0.5\n1,2\n", "a header of names"},
		{"t.csv:1", "# kp kd\n1.0 2.0\n", "spaces separate these columns"},
		{"t.csv:1", "# kp kd\n1.0e-01 2.0e+00\n3.0e-01 nan\n", "spaces separate these columns"},
		{"t.csv:1", "# gains\n0.1 2.0\n0.3 3.0\n", "spaces separate these columns"},
		{"t.csv:1", "kp kd\n0.1  2.0\n0.3 -3.0\n", "spaces separate these columns"},
		{"t.csv:2", "# run 3, by Ann\n# kp kd\n0.1 2.0\n0.3 3.0\n", "spaces separate these columns"},
		{"t.csv:2", "# kp,kd\n0.1 2.0\n0.3 3.0\n", "spaces separate these columns"},
		{"t.csv:1", "# kp kd\n0.1,2.0\n0.3,3.0\n", "',' separates the numbers and not the header's names"},
		{"t.csv:1", "# kp kd\n0,5\n1,2\n", "',' separates the numbers"},
		{"t.csv:2", "# kp,kd\n0.1\t2.0\n0.3\t3.0\n", `'\t' separates the numbers`},
		{"t.csv:1", "1.0e-01 2.0e+00\n3.0e-01 3.0e+00\n", "a header of names"},
		{"t.csv:1", "nan -inf\n1 2\n", "a header of names"},
		{"t.csv:1", "1 2,3 4\n5 6,7 8\n", "a header of names"},
		{"t.csv:3", "kp,kd\n1,2\n(3),4\n", "negative number"},
		{"t.csv:2", "id\n9007199254740993\n", "a double cannot hold"},
		{"t.csv", "PK\x03\x04", "workbook"},
		{"t.jsonl:1", "{}\n", "no values"},
		{"t.jsonl:2", "{\"a\": 1}\n5\n", "must be a map"},
		{"t.jsonl:2", "{\"a\": 1}\n{\"a\": NaN}\n", "not JSON"},
		{"t.jsonl:2", "{\"a\": 1}\n{\"\": 1}\n", "no name"},
		{"t.jsonl:1001", sparse.String(), "limit of 1000"},
	} {
		file, _, _ := strings.Cut(c.place, ":")
		_, _, err := read(file, c.text)
		inputtest.WantError(t, err, c.place+": ", c.want)
	}
}

// Whatever np.savetxt is asked for, its file is read rightly or refused.
func TestSavetxtIsNeverMisread(t *testing.T) {
	for _, title := range []string{"", "# gains\n", "# run 3, by Ann\n", "# run 3\n# \n"} {
		for _, header := range []string{"", "# kp kd\n", "# kp,kd\n", "# kp, kd\n", "# kp\tkd\n", "kp kd\n", "kp,kd\n"} {
			for _, delimiter := range []string{" ", ",", ", ", "\t", ";"} {
				for _, number := range []string{"%.18e", "%.2f", "%.3f", "%8.3f"} {
					if header == "" && strings.Contains(title, ",") {
						continue // Nothing tells this title from a header.
					}
					line := number + delimiter + number + "\n"
					text := title + header + fmt.Sprintf(line+line, 0.5, 2.0, 0.25, -3.0)
					rows, _, err := read("t.csv", text)
					readable := strings.Contains(header, delimiter[:1]) && delimiter != " "
					if err == nil && rows != `{"kp":0.5,"kd":2.0}{"kp":0.25,"kd":-3.0}` || err != nil && readable {
						t.Errorf("%q gave %s, %v", text, rows, err)
					}
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	japanese, err := input.ReadEncoding(&input.Node{Text: "shift_jis"})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(clean, false)
	f.Add("# kp,2018\n-,m/s\n1,\"1,200\"\n", false)
	f.Add(`[{"a": 1}, {"b": [2.0]}]`, true)
	f.Add("sep=;\nTitle\n\n;a; \"b\" \n0;1.234,5;\"x\"\"\"\n", false)
	f.Add(cleanRows, true)
	f.Add("# run 3, by Ann\n# kp kd\n# [kg],1\n0.1 2.0\n", false)
	f.Fuzz(func(t *testing.T, text string, lines bool) {
		file := map[bool]string{false: "t.csv", true: "t.jsonl"}[lines]
		// The text's length picks the reader, so that a small change tries another.
		reader := []table.Reader{{}, {Format1: true}, {Encoding: japanese}}[len(text)%3]
		got, err := reader.Parse(file, []byte(text))
		if err != nil {
			inputtest.WantError(t, err, file)
			return
		}
		inputtest.WantLine(t, strings.Join(got.Notices, " "))
		if got.Len() == 0 {
			t.Fatal("accepted a table with no rows")
		}
		for _, column := range got.Columns {
			if column.Name == "" || len(column.Values) != got.Len() || got.Row(got.Len()-1).Line < 1 {
				t.Fatalf("accepted the column %+v", column)
			}
			for _, value := range column.Values {
				if value != "" && !json.Valid([]byte(value)) {
					t.Fatalf("the value %q is not JSON", value)
				}
			}
		}
	})
}
