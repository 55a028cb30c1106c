// Package plan describes a sweep once it is expanded: its axes, sources and
// rules. It yields any trial's parameters and requests by index, by joining
// stored text, so a request never depends on the binary that builds it.
//
// Trials are numbered candidate by candidate, and within a candidate by
// scenario and then seed. Controls follow the last candidate. A study adds
// rounds after them, each numbered in the same way; see [Plan.AddRound].
package plan

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fanseal/fanseal/record"
)

// A Mode says whether a batch's runs were planned.
type Mode string

const (
	// ModeSweep is a batch of planned, scored trials.
	ModeSweep Mode = "sweep"
	// ModeLive is a batch of sessions driven by an agent. It never scores.
	ModeLive Mode = "live"
)

// Math says whose Math functions a JavaScript program gets.
type Math string

// The kinds of maths.
const (
	MathPortable Math = "portable"
	MathNative   Math = "native"
)

// Fresh says what gets a sandbox of its own, if not each run.
type Fresh string

// FreshProgram lets one sandbox serve the runs of the same code.
const FreshProgram Fresh = "program"

// A Plan is a sweep expanded. It names its sources by digest, and its JSON form leaves out their content.
type Plan struct {
	Name string `json:"name"`
	Mode Mode   `json:"mode"`

	// A candidate is one entry, if there are any, and one point of each
	// candidate axis. The entry changes slowest and the last axis fastest.
	Entries       []Entry `json:"entries,omitempty"`
	CandidateAxes []Axis  `json:"candidate_axes,omitempty"`
	// Every candidate meets every combination of ScenarioAxes and Seeds.
	ScenarioAxes []Axis `json:"scenario_axes,omitempty"`
	// Seeds are the JSON texts of params.seed, if the sweep has seeds.
	Seeds []string `json:"seeds,omitempty"`
	// Controls run with the first point of each candidate axis.
	Controls []Control `json:"controls,omitempty"`

	// Program is the first stage, unless there is a Task.
	Program *Stage `json:"program,omitempty"`
	Task    *Task  `json:"task,omitempty"`
	Checker *Stage `json:"checker,omitempty"`

	Math Math `json:"math,omitempty"`
	// Runtime is the version of the guest runtime whose text is among the sources.
	Runtime int `json:"runtime,omitempty"`

	Scoring      Scoring     `json:"scoring"`
	Agree        Agree       `json:"agree"`
	MinIsolation record.Tier `json:"min_isolation"`
	Limits       Limits      `json:"limits"`
	// Fresh is empty for a sandbox of its own for each run. Format 1 lacks it.
	Fresh Fresh `json:"fresh,omitempty"`
	// Search is nil for a plain sweep, which has one round. Format 1 lacks it.
	Search *Search `json:"search,omitempty"`
	// OtherMetrics follow Scoring.Metric in the sweep's list. No verdict depends on them. Format 1 lacks them.
	OtherMetrics []Metric `json:"other_metrics,omitempty"`
	// Suite is nil unless the trials are a suite's. Format 1 lacks it.
	Suite *Suite `json:"suite,omitempty"`

	// Sources holds the content of every digest that the plan names.
	Sources Sources `json:"-"`

	// rounds have been added since the plan was made, and asked has their new candidates by point.
	rounds []added
	asked  map[string]int
}

// An Axis is a table whose rows are its points. A plain list has one column.
type Axis struct {
	Columns []Column `json:"columns"`
}

// A Column is one parameter's values, each as JSON text. An empty text means
// that the row leaves the parameter out.
type Column struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// Len returns the number of points on the axis.
func (a Axis) Len() int { return len(a.Columns[0].Values) }

// A Source is a user's file as written.
type Source struct {
	// Name is the path by which the sandbox knows the file.
	Name   string        `json:"name"`
	Digest record.Digest `json:"sha256"`
	// Large is set for a file whose pieces are stored in its place; see [Sources.AddFile]. Format 1 lacks both fields.
	Executable bool `json:"executable,omitempty"`
	Large      bool `json:"large,omitempty"`
}

// An Entry is a candidate file: a program, or a recorded attempt at a task.
type Entry struct {
	Source
	// Labels describe the entry on the report. The program never sees them.
	Labels []Param `json:"labels,omitempty"`
	// Parts fill the candidate slot of the program's template.
	Parts []Part `json:"parts,omitempty"`
	// Calls are an attempt's calls, in order.
	Calls []Template `json:"calls,omitempty"`
	// First replaces the task's first call. It is set for an attempt that cannot
	// be read, to a call that fails with the reason on stderr.
	First *Template `json:"first,omitempty"`
	// Path leads to the file from the sweep's folder. Unlike Name, it does not depend on the other files.
	// It is empty in format 1, and for a file that the sweep names by an absolute path.
	Path string `json:"path,omitempty"`
	// WantsNode sends the entry's trials to the rooms that have files, if there are enough. Format 1 lacks it.
	WantsNode bool `json:"wants_node,omitempty"`
	// Place is zero outside a suite.
	Place
}

// A Control is an entry whose outcome is known: it must pass every trial, or none.
type Control struct {
	Entry
	MustPass bool `json:"must_pass"`
}

// A Stage is a program with the files declared for it.
type Stage struct {
	Language record.Language `json:"language"`
	// Main is absent when the candidate files are whole programs.
	Main     Source   `json:"main,omitzero"`
	Files    []Source `json:"files,omitempty"`
	Template Template `json:"template"`
}

// A Task is a first stage played as a session. Its first call writes Files and
// runs Setup, the attempt's calls follow, and its last call reads Outputs.
type Task struct {
	Image   string   `json:"image,omitempty"`
	Workdir string   `json:"workdir"`
	Files   []Source `json:"files,omitempty"`
	Setup   []string `json:"setup,omitempty"`
	Outputs []string `json:"outputs,omitempty"`
	// SessionMS bounds the whole session, as Limits.TimeMS bounds each call.
	SessionMS int64 `json:"session_ms"`
	// System is set if each session's first call starts a [record.Sandbox]. Format 1 lacks it.
	System bool `json:"system,omitempty"`
	// Lasting is set if files and processes last between calls, as they always do with System. Format 1 lacks it.
	Lasting bool `json:"lasting,omitempty"`
}

// Lifetime is the session's time limit.
func (t *Task) Lifetime() time.Duration { return time.Duration(t.SessionMS) * time.Millisecond }

// The versions of the rules in package grade. A plan is stored in the bundle format of the same number.
const (
	// ScoringVersion is the first version, which stays in force for the plans that name it.
	ScoringVersion = 1
	// NewestScoring is the version that a sweep gets.
	NewestScoring = 2
)

// Scoring says how a program's metrics become a score.
type Scoring struct {
	Version int `json:"version"`
	// Pass names a true-or-false metric.
	Pass   string `json:"pass,omitempty"`
	Metric Metric `json:"metric,omitzero"`
}

// A Metric is the number by which candidates are ranked.
type Metric struct {
	Name   string `json:"name"`
	Goal   Goal   `json:"goal"`
	Reduce Reduce `json:"reduce"`
}

// A Goal says which end of a metric is better.
type Goal string

// The goals.
const (
	Maximize Goal = "maximize"
	Minimize Goal = "minimize"
)

// Reduce says how a candidate's trials make one number.
type Reduce string

// The ways to reduce.
const (
	Mean   Reduce = "mean"
	Sum    Reduce = "sum"
	Min    Reduce = "min"
	Max    Reduce = "max"
	Median Reduce = "median"
	// IQM is the mean of the middle half. Format 1 lacks it, and the percentiles from p1 to p99.
	IQM Reduce = "iqm"
)

// Percentile returns 90 for p90.
func (r Reduce) Percentile() (percent int, ok bool) {
	digits, isPercentile := strings.CutPrefix(string(r), "p")
	if !isPercentile {
		return 0, false
	}
	percent, _ = strconv.Atoi(digits)
	return percent, percent >= 1 && percent <= 99 && strconv.Itoa(percent) == digits
}

// Valid reports whether a version of the scoring rules has this reduction.
func (r Reduce) Valid(version int) bool {
	_, isPercentile := r.Percentile()
	return slices.Contains([]Reduce{Mean, Sum, Min, Max, Median}, r) || version > ScoringVersion && (r == IQM || isPercentile)
}

// Metrics lists the metric that ranks, if there is one, and then the others.
func (p *Plan) Metrics() []Metric {
	if p.Scoring.Metric.Name == "" {
		return nil
	}
	return append([]Metric{p.Scoring.Metric}, p.OtherMetrics...)
}

// AllCopies is the value of Agree.Copies that asks for a copy in every room that the batch starts with.
const AllCopies = 0

// Agree says how many copies of a trial run, how their rooms must differ, and what they must share.
type Agree struct {
	Copies   int      `json:"copies"`
	DifferBy DifferBy `json:"differ_by"`

	// Compare is empty to compare bytes. Format 1 lacks it, and the tolerances.
	Compare Compare `json:"compare,omitempty"`
	// Two metrics a and b agree if |a-b| <= ATol + RTol*max(|a|, |b|).
	RTol float64 `json:"rtol,omitempty"`
	ATol float64 `json:"atol,omitempty"`
}

// Draft reports whether each trial has one copy, which nothing checks.
func (a Agree) Draft() bool { return a.Copies == 1 }

// Fewest is the least number of rooms that a stage needs.
func (a Agree) Fewest() int {
	if a.Copies == AllCopies {
		return 2
	}
	return a.Copies
}

// Compare names what two copies must share, if not every byte.
type Compare string

// CompareMetrics compares only the metrics, within the tolerances.
const CompareMetrics Compare = "metrics"

// DifferBy names what two rooms must not share to count as two copies.
type DifferBy string

// The ways to differ.
const (
	ByRoom     DifferBy = "room"
	ByEngine   DifferBy = "engine"
	ByProvider DifferBy = "provider"
)

// Limits bound each run.
type Limits struct {
	TimeMS      int64 `json:"time_ms"`
	MemoryBytes int64 `json:"memory_bytes"`
	// OutputBytes is the limit for stdout, for stderr, and for the output files together.
	OutputBytes int64 `json:"output_bytes"`
}

// Time is the time limit of one run, or of one call in a session.
func (l Limits) Time() time.Duration { return time.Duration(l.TimeMS) * time.Millisecond }

// Stages lists the stages that each trial has.
func (p *Plan) Stages() []record.Stage {
	if p.Checker != nil {
		return []record.Stage{record.StageProgram, record.StageChecker}
	}
	return []record.Stage{record.StageProgram}
}

// Needs returns what a stage demands of its rooms. A room may yet decline some of a suite's trials.
func (p *Plan) Needs(stage record.Stage) record.Needs {
	switch task := p.Task; {
	case !p.IsSession(stage):
		s := p.stage(stage)
		return record.Needs{Language: s.Language, MinIsolation: p.MinIsolation, Project: s.Template.Kind == record.KindProject}
	case task.System, task.Lasting && task.Image != "":
		return record.Needs{Language: record.System, MinIsolation: p.MinIsolation}
	case task.Lasting:
		return record.Needs{Language: record.Processes, MinIsolation: p.MinIsolation}
	default:
		return record.Needs{Language: record.Shell, MinIsolation: p.MinIsolation, Project: true, Image: task.Image}
	}
}

// IsSession reports whether a stage is a series of calls in one sandbox.
func (p *Plan) IsSession(stage record.Stage) bool {
	return stage == record.StageProgram && p.Task != nil
}

// TimeLimit returns the longest that one copy of a stage may run.
func (p *Plan) TimeLimit(stage record.Stage) time.Duration {
	if p.IsSession(stage) {
		return p.Task.Lifetime()
	}
	return p.Limits.Time()
}

func (p *Plan) stage(stage record.Stage) *Stage {
	if stage == record.StageChecker {
		return p.Checker
	}
	return p.Program
}
