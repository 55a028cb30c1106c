package page

import (
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

//go:embed assets
var assets embed.FS

var templates = sync.OnceValue(func() *template.Template {
	style, script, echarts := joinAssets("*.css"), joinAssets("*.js"), integrity(npmasset.ECharts.Digest)
	// The page may run its own style and script, the pinned ECharts and its details, and fetch nothing else. file: is
	// allowed because a browser cannot check the hash of a script beside a page that was opened from disk.
	policy := func(details *detailsIndex) string {
		scripts := append([]string{integrity(record.Sum([]byte(script))), echarts}, details.hashes()...)
		return fmt.Sprintf("default-src 'none'; script-src '%s' file:; style-src '%s'; img-src data:; base-uri 'none'; form-action 'none'",
			strings.Join(scripts, "' '"), integrity(record.Sum([]byte(style))))
	}
	return template.Must(template.New("").Funcs(funcs).Funcs(template.FuncMap{
		"style":           func() template.CSS { return template.CSS(style) },
		"script":          func() template.JS { return template.JS(script) },
		"policy":          policy,
		"renderer":        func() int { return rendererVersion },
		"chartsFile":      npmasset.ECharts.Name,
		"chartsIntegrity": func() string { return echarts },
	}).Parse(joinAssets("*.html")))
})

// stylePolicy lets a page have the scoreboard's style, and nothing else.
func stylePolicy() string {
	return "default-src 'none'; style-src '" + integrity(record.Sum([]byte(joinAssets("*.css")))) + "'; img-src data:; base-uri 'none'; form-action 'none'"
}

// joinAssets joins embedded files in the order of their names. It undoes a
// checkout's CRLF, which would otherwise change every page.
func joinAssets(pattern string) string {
	names, err := fs.Glob(assets, "assets/"+pattern)
	var all strings.Builder
	for i := 0; i < len(names) && err == nil; i++ {
		var text []byte
		text, err = assets.ReadFile(names[i])
		all.WriteString(strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	if err != nil {
		panic(err)
	}
	return all.String()
}

// integrity writes a digest as a security policy or an integrity attribute wants it.
func integrity(d record.Digest) string { return "sha256-" + base64.StdEncoding.EncodeToString(d[:]) }

var funcs = template.FuncMap{
	"int": human.Int, "count": human.Count, "number": human.Number, "exact": human.Exact, "significant": human.Significant,
	"percent": human.Percent, "fraction": human.Fraction, "duration": human.Duration, "dollars": human.Dollars, "short": human.Short, "long": human.Long,
	"join": strings.Join, "axes": analysis.Axes, "space": analysis.Space, "narrows": analysis.Narrows,
	"canReplay": analysis.CanReplay, "limits": analysis.Limits, "metricTitle": analysis.MetricTitle, "usedRooms": analysis.UsedRooms,
	"engines": analysis.Engines, "words": analysis.Words, "bytes": human.Bytes, "apart": analysis.Apart, "capitalize": human.Capitalize, "perTrial": costPerTrial,
	"date": func(t time.Time) string { return t.Format("2 January 2006, 15:04:05 UTC") },
	// These three prepare a program's output for the template "pieces".
	"lines": func(text string) iter.Seq2[string, bool] {
		return plain.Pieces(strings.TrimSuffix(text, "\n"), plain.Layout)
	},
	"before":    func(text string) iter.Seq2[string, bool] { return plain.Pieces(text, plain.Layout) },
	"oneLine":   func(text string) iter.Seq2[string, bool] { return plain.Pieces(text, "") },
	"meaning":   func(cause grade.Cause) string { return analysis.CauseMeanings[cause] },
	"width":     func(n, of int) string { return percentOf(fraction(float64(n), 0, float64(of))) },
	"allCopies": func() int { return plan.AllCopies },
	"minus":     func(a, b int) int { return a - b },
	// json.Marshal escapes < and >, so no data can close the element that holds it.
	"json": func(value any) (template.JS, error) {
		text, err := json.Marshal(value)
		return template.JS(plain.AppendJSON(nil, text)), err
	},
}
