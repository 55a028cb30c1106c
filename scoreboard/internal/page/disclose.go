package page

import (
	"encoding/base64"
	"path"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// This file decides what the details disclose of code, outputs and files. docs/scoreboard.md states its limits.
const (
	// The runs share allOutputBytes evenly, and a run keeps that much of stdout and as much of stderr.
	allOutputBytes, leastOutputBytes, mostOutputBytes = 128 << 20, 512, 32 << 10

	maxTextBytes, maxImageBytes = 64 << 10, 2 << 20
	maxFilesEach                = 40
	// Files are kept until they fill one of these, counted from the start: code, then any outputs, then the leaders' alone.
	codeBytes, outputFileBytes, leaderFileBytes = 64 << 20, 128 << 20, 192 << 20
	maxLeaders                                  = 20

	// A suite's cells share maxSamplesWithRuns evenly. Its samples' code is kept until that fills sampleBytes.
	maxSamplesWithRuns, sampleBytes = 5000, 32 << 20
)

// isSuitesOwn reports whether a trial runs a suite's test or solution. Those are withheld, as a checker's files are.
func (c *content) isSuitesOwn(trial int) bool {
	s := c.Plan.Suite
	return s != nil && (len(s.Entrants) == 0 || s.Entrants[c.Plan.Entries[trial].Entrant].Reference)
}

// isSolution reports whether a run's answer may give a solution away. What the tests print of it is shown.
func (c *content) isSolution(run *bundle.Run) bool {
	return c.isSuitesOwn(run.Trial) && !analysis.TestsRooms(c.Plan) && run.Stage == record.StageProgram && analysis.RoleIn(c.Plan, run) == ""
}

// A shownText is an excerpt as pieces that are safe and escaped in turn.
type shownText struct {
	Name    string   `json:"name,omitempty"`
	Head    []string `json:"head"`
	Omitted int      `json:"omitted,omitempty"`
	Tail    []string `json:"tail,omitempty"`
}

func showText(e analysis.Excerpt) *shownText {
	pieces := func(text string) (all []string) {
		for piece, escaped := range plain.Pieces(strings.TrimSuffix(text, "\n"), plain.Layout) {
			if escaped && len(all) == 0 {
				all = append(all, "")
			}
			all = append(all, piece)
		}
		return all
	}
	return &shownText{Name: e.Name, Head: pieces(e.Head), Omitted: e.Omitted, Tail: pieces(e.Tail)}
}

type fileDetail struct {
	Path   string `json:"path"`
	Size   string `json:"size,omitempty"`
	Digest string `json:"sha256"`
	// At is the place of its fileContent, if that was kept.
	At *place `json:"at,omitempty"`
}

// A fileContent is text, or a picture as a data URL.
type fileContent struct {
	Text  *shownText `json:"text,omitempty"`
	Image string     `json:"image,omitempty"`
}

// imageType goes by the bytes, so that no markup passes for a photograph. An SVG is never shown but on a canvas.
func imageType(name, content string) string {
	switch {
	case strings.HasPrefix(content, "\x89PNG\r\n\x1a\n"):
		return "png"
	case strings.HasPrefix(content, "\xff\xd8\xff"):
		return "jpeg"
	case strings.HasPrefix(content, "GIF87a"), strings.HasPrefix(content, "GIF89a"):
		return "gif"
	case strings.HasPrefix(content, "RIFF") && strings.HasPrefix(content[min(8, len(content)):], "WEBP"):
		return "webp"
	case strings.EqualFold(path.Ext(name), ".svg"):
		return "svg+xml"
	}
	return ""
}

// describeFile keeps a file's content, once, if it can be shown and fewer than room bytes are taken.
func (d *details) describeFile(file record.File, room int) fileDetail {
	detail := fileDetail{Path: human.Long(file.Path), Size: human.Bytes(file.Size), Digest: file.Digest.Short()}
	at, known := d.stored[file.Digest]
	if !known {
		if file.Content == "" || d.storedBytes >= room || d.secret[file.Digest] {
			return detail
		}
		var content fileContent
		size := len(file.Content)
		switch kind := imageType(file.Path, string(file.Content)); {
		case kind != "" && size <= maxImageBytes:
			content.Image = "data:image/" + kind + ";base64," + base64.StdEncoding.EncodeToString([]byte(file.Content))
		case kind == "" && analysis.IsText(file.Content):
			content.Text, size = showText(analysis.ExcerptOf(file.Content, maxTextBytes)), min(size, maxTextBytes)
		default:
			return detail
		}
		// Even a tiny file takes memory, for its place.
		const least = 256
		at = d.contents.add(content)
		d.stored[file.Digest], d.storedBytes = at, d.storedBytes+max(size, least)
	}
	detail.At = &at
	return detail
}

// addCode keeps the program's files, and the candidates' from the best down.
func (d *details) addCode() {
	p := d.Plan
	describe := func(sources ...plan.Source) (files []fileDetail) {
		for _, source := range head(sources, maxFilesEach) {
			if source.Digest.IsZero() || d.secret[source.Digest] {
				continue
			}
			content := p.Sources[source.Digest]
			file := d.describeFile(record.File{Path: source.Name, Content: content, Digest: source.Digest, Size: int64(len(content))}, codeBytes)
			if source.Large {
				file.Size = "over " + human.Bytes(plan.MaxSourceBytes)
			}
			files = append(files, file)
		}
		return files
	}
	if p.Program != nil {
		d.program = describe(append([]plan.Source{p.Program.Main}, p.Program.Files...)...)
	}
	d.code = map[*plan.Entry][]fileDetail{}
	add := func(candidate int) {
		if entry := p.Entry(candidate); entry != nil && d.code[entry] == nil {
			d.code[entry] = describe(entry.Source)
		}
	}
	for _, s := range d.standings {
		add(s.Candidate)
	}
	for control := range p.Controls {
		add(p.Candidates() + control)
	}
}

type runDetail struct {
	Trial   int    `json:"trial"`
	Room    string `json:"room"`
	Checker bool   `json:"checker,omitempty"`
	Triage  bool   `json:"triage,omitempty"`
	Reused  bool   `json:"reused,omitempty"`
	// Withheld is set for a run of a suite's own solution.
	Withheld bool `json:"withheld,omitempty"`
	// Call and Action are set in a session, and Role for a call that is not the attempt's own.
	Call      int           `json:"call,omitempty"`
	Role      analysis.Role `json:"role,omitempty"`
	Action    *shownText    `json:"action,omitempty"`
	Ending    string        `json:"ending"`
	Time      string        `json:"time"`
	Unusable  string        `json:"unusable,omitempty"`
	Outputs   []*shownText  `json:"outputs,omitempty"`
	Curves    []curve       `json:"curves,omitempty"`
	Files     []fileDetail  `json:"files,omitempty"`
	MoreFiles int           `json:"moreFiles,omitempty"`
}

func (d *details) describeRun(run *bundle.Run) *runDetail {
	p, call := d.Plan, analysis.CallOf(d.Bundle, run, d.keepBytes)
	r := &runDetail{
		Trial: run.Trial, Room: human.Short(run.Room), Checker: run.Stage == record.StageChecker, Triage: run.Purpose == record.Triage,
		Reused: run.IsReused(), Call: run.Sequence, Role: call.Role, Ending: call.Ending, Time: call.Time(),
	}
	scores := run.Stage == analysis.FinalStage(p) && analysis.EndsWell(p, run)
	if scores {
		r.Curves = curvesOf(p.Scoring, run.Answer.Last().Stdout, d.keepBytes)
	}
	// What a checker prints may quote its own code or the right answers, so only its numbers are shown.
	if r.Withheld = d.isSolution(run) && !call.Declined; r.Checker || r.Withheld {
		return r
	}
	if scores && d.Tally.Outcome(run.Trial).Cause == grade.CauseBadOutput {
		if _, err := grade.ScoreFor(p, run.Answer.Last().Stdout); err != nil {
			r.Unusable = human.Long(err.Error())
		}
	}
	if call.Action != "" && analysis.RoleIn(p, run) == "" {
		r.Action = showText(analysis.Excerpt{Head: call.Action})
	}
	for _, output := range append(call.Written, call.Outputs...) {
		r.Outputs = append(r.Outputs, showText(output))
	}
	if run.Answer != nil && len(run.Answer.Artifacts) > 0 {
		r.Files = d.describeOutputs(run)
		r.MoreFiles = len(run.Answer.Artifacts) - len(r.Files)
	}
	return r
}

func (d *details) describeOutputs(run *bundle.Run) (files []fileDetail) {
	room := outputFileBytes
	if d.leaders[d.Plan.CandidateOf(run.Trial)] {
		room = leaderFileBytes
	}
	for _, file := range head(run.Answer.Artifacts, maxFilesEach) {
		if file.Digest.IsZero() {
			file = record.HashedFile(file.Path, []byte(file.Content))
		}
		files = append(files, d.describeFile(file, room))
	}
	return files
}
