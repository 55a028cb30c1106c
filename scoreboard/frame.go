package scoreboard

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"strings"
	"sync"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/internal/plain"
)

//go:embed page
var assets embed.FS

// A frame is the part of the page that is the same for every bundle.
type frame struct {
	Style  template.CSS
	Script template.JS
	// Policy lets the page run its own style and script and the pinned ECharts, and fetch nothing else.
	Policy                      string
	ChartsFile, ChartsIntegrity string
	Renderer                    int

	templates *template.Template
}

var pageFrame = sync.OnceValue(func() *frame {
	style, script := joinAssets("page/*.css"), joinAssets("page/*.js")
	integrity := npmasset.ECharts.Integrity()
	return &frame{
		Style: template.CSS(style), Script: template.JS(script),
		// A browser cannot check the hash of a file beside a page that was opened from disk, hence file:.
		Policy: fmt.Sprintf("default-src 'none'; script-src '%s' '%s' file:; style-src '%s'; img-src data:; base-uri 'none'; form-action 'none'",
			integrityOf(script), integrity, integrityOf(style)),
		ChartsFile: ChartsFile, ChartsIntegrity: integrity, Renderer: rendererVersion,
		templates: template.Must(template.New("").Funcs(pageFuncs).Parse(joinAssets("page/*.html"))),
	}
})

// joinAssets joins embedded files in the order of their names. It undoes a
// checkout's CRLF, which would otherwise change every page.
func joinAssets(pattern string) string {
	names, err := fs.Glob(assets, pattern)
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

func integrityOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

var pageFuncs = template.FuncMap{
	"count": count, "counted": counted, "number": number, "exact": exact,
	"brief":   func(x float64) string { return significant(x, 4) },
	"percent": percent, "duration": duration, "short": short,
	"lines":   func(text string) []piece { return pieces(strings.TrimSuffix(text, "\n"), plain.Layout) },
	"before":  func(text string) []piece { return pieces(text, plain.Layout) },
	"oneLine": func(text string) []piece { return pieces(text, "") },
	"meaning": func(cause grade.Cause) string { return causeMeanings[cause] },
	"width":   func(n, of int) string { return percentOf(fraction(float64(n), 0, float64(of))) },
	"minus":   func(a, b int) int { return a - b },
	"total": func(causes []causeCount) (n int) {
		for _, c := range causes {
			n += c.Trials
		}
		return n
	},
	// json.Marshal escapes < and >, so no data can close the element that holds it.
	"json": func(value any) (template.JS, error) {
		text, err := json.Marshal(value)
		return template.JS(plain.AppendJSON(nil, text)), err
	},
}
