package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// assumedOverhead stands for a sandbox's creation and deletion in a room that
// has not been opened, since opening a paid room costs money.
const assumedOverhead = 3 * time.Minute

// localProvider stands for that of a local room, which is known only once it is open.
const localProvider = "bubblewrap or else docker"

func (o *options) dryRun(ctx context.Context, job *cli.Job) error {
	console, p := job.Console, job.Plan
	offers, err := o.offers(ctx, job)
	if err != nil {
		return err
	}
	copies, stages := p.Agree.Copies, "trial"
	if copies == plan.AllCopies {
		copies = len(offers)
	}
	if p.Checker != nil {
		stages += " and of its checker"
	}
	printRounds(console, p)
	if len(p.Controls) > 0 {
		console.Printf("and %s, with %s\n", plain.Count(len(p.Controls), "control"), plain.Count(p.AllTrials()-p.Trials(), "trial"))
	}
	each := fmt.Sprintf("%d copies of each %s, each with a different %s", copies, stages, p.Agree.DifferBy)
	if p.Agree.Draft() {
		each = "a draft, with one unchecked copy of each " + stages
	}
	sandboxes := "1 sandbox"
	if n := mostTrials(p) * copies * len(p.Stages()); n != 1 {
		sandboxes = fmt.Sprintf("%d sandboxes", n)
		if p.Fresh == plan.FreshProgram {
			sandboxes = fmt.Sprintf("%d runs, with a sandbox shared by those of the same code", n)
		}
	}
	if p.IsDriven() {
		sandboxes = "sandboxes"
	}
	console.Printf("%s: %s, at tier %s or above\n", sandboxes, each, p.MinIsolation)
	limits := fmt.Sprintf("%s, %s of memory", p.Limits.Time(), input.FormatSize(p.Limits.MemoryBytes))
	if p.Suite != nil && p.Task != nil {
		limits = "each task's own time and memory"
	}
	console.Printf("limits: %s, %s of output\n", limits, input.FormatSize(p.Limits.OutputBytes))
	if p.Suite != nil {
		console.Printf("ranking: %s\n", suiteRanking(p.Suite))
		printProblems(console, p)
	} else {
		console.Printf("ranking: %s\n", plain.Text(cmp.Or(rankingOf(p.Scoring), unranked(p.Agree))))
		printAxes(console, p)
	}
	printRooms(job, offers)
	if !p.IsDriven() {
		printCost(job, offers, copies)
	}
	var reused pool.Forecast
	if job.Reuse != nil && !p.IsDriven() {
		if reused, err = o.forecast(ctx, job, offers); err != nil {
			return err
		}
		printForecast(job, o.reuse, reused)
	}
	if o.asJSON {
		if err := json.NewEncoder(o.out).Encode(dryRunJSON{p.Name, p.Candidates(), mostTrials(p) - p.AllTrials() + p.Trials(), reused.Runs, p.Scoring, p.Search, problemsJSON(p.Suite)}); err != nil {
			return err
		}
	}
	if o.redis != "" {
		return nil // workers may yet come
	}
	rooms := make([]record.Room, len(offers))
	for i, offer := range offers {
		rooms[i] = atBest(offer.Room, p)
	}
	return wiring.Providers().TooFewRooms(p, rooms)
}

type dryRunJSON struct {
	Name       string        `json:"name"`
	Candidates int           `json:"candidates"`
	Trials     int           `json:"trials"`
	Reused     int           `json:"reused"`
	Scoring    plan.Scoring  `json:"scoring"`
	Search     *plan.Search  `json:"search"`
	Problems   []problemJSON `json:"problems,omitempty"`
}

// mostTrials counts those of the controls and of every round that the plan's own rule adds.
func mostTrials(p *plan.Plan) int {
	_, later := p.LaterRounds()
	return p.AllTrials() + later
}

func printRounds(console *cli.Console, p *plan.Plan) {
	line := func(title string, candidates, seeds int, kind string) {
		console.Printf("%s: %s x %s x %s = %s\n", title, plain.Count(candidates, "candidate"),
			plain.Count(p.Scenarios(), "scenario"), plain.Count(seeds, kind), plain.Count(candidates*p.Scenarios()*seeds, "trial"))
	}
	rounds, later := p.LaterRounds()
	switch name := plain.Text(p.Name); {
	case p.Suite != nil:
		printSuite(console, p)
	case p.IsDriven():
		console.Printf("%s: %s for each candidate that is asked\n", name, plain.Count(p.TrialsEach(), "trial"))
	case rounds == 0:
		line(name, p.Candidates(), max(len(p.Seeds), 1), "seed")
	default:
		console.Printf("%s: %s in %d rounds\n", name, plain.Count(p.Trials()+later, "trial"), rounds+1)
		line("  round 0", p.Candidates(), p.TrialsEach()/p.Scenarios(), "seed")
	}
	if rounds == 0 {
		return
	}
	for rungs, i := p.Search.Halving, 1; i < len(rungs); i++ {
		line(fmt.Sprintf("  round %d", i), rungs[i].Candidates, rungs[i].Seeds-rungs[i-1].Seeds, "more seed")
	}
	if confirm := p.Search.Confirm; confirm.Top > 0 {
		line("  confirmation", confirm.Top, len(confirm.Seeds), "fresh seed")
	}
}

// atBest assumes the best of a room that is not open, so that a dry run reports only certain shortages.
func atBest(room record.Room, p *plan.Plan) record.Room {
	if provider := wiring.Providers().Named(room.Provider); provider.Engine != "" {
		room.Isolation, room.Engines = cli.EngineTier(room.Provider), map[record.Language]record.Engine{}
		for _, language := range provider.Languages {
			room.Engines[language] = provider.Engine
		}
		room.Projects = slices.Contains(provider.Languages, record.WASI)
		return room
	}
	own := record.Engine("that of " + room.Name)
	room.Isolation, room.Projects, room.Image = record.VM, true, p.Needs(record.StageProgram).Image
	if room.Provider == localProvider {
		own, room.Isolation, room.Image = "this machine's", record.Container, ""
	}
	room.Engines = map[record.Language]record.Engine{}
	for _, language := range append(guest.RoomLanguages(), wiring.Providers().Named(room.Provider).Languages...) {
		room.Engines[language] = own
	}
	return room
}

func rankingOf(rule plan.Scoring) string {
	var by []string
	if rule.Pass != "" {
		by = append(by, "most trials with "+rule.Pass+" true")
	}
	if metric := rule.Metric; metric.Name != "" {
		end := map[plan.Goal]string{plan.Maximize: "highest", plan.Minimize: "lowest"}[metric.Goal]
		by = append(by, fmt.Sprintf("%s %s of %s", end, metric.Reduce, metric.Name))
	}
	return strings.Join(by, ", then ")
}

func unranked(agree plan.Agree) string {
	if agree.Draft() {
		return "none"
	}
	return "none; the sweep only compares " + cmp.Or(string(agree.Compare), "bytes")
}

// offers returns the fleet's live rooms, or the configured ones, unopened.
func (o *options) offers(ctx context.Context, job *cli.Job) (offers []pool.Offer, err error) {
	if o.redis != "" {
		offers, err = o.fleet.Rooms(ctx)
		return slices.DeleteFunc(offers, func(offer pool.Offer) bool {
			return len(job.Terms.Rooms) > 0 && !slices.Contains(job.Terms.Rooms, offer.Room.Name)
		}), err
	}
	configs, err := wiring.Providers().ChooseRooms(o.rooms, job.Terms.Rooms, job.Plan)
	for _, config := range configs {
		if cli.IsLocal(config) {
			config.Provider = localProvider
		}
		offers = append(offers, pool.Offer{Slots: config.Concurrency, Room: record.Room{
			Name: config.Name, USDPerSecond: config.USDPerSecond,
			Traits: record.Traits{Provider: config.Provider, OverheadMS: assumedOverhead.Milliseconds()},
		}})
	}
	return offers, err
}

func printAxes(console *cli.Console, p *plan.Plan) {
	names := make([]string, len(p.Entries))
	for i, entry := range p.Entries {
		names[i] = string(record.AppendQuoted(nil, entry.Name))
	}
	columns := []plan.Column{{Name: "name", Values: names}}
	for _, axis := range slices.Concat(p.CandidateAxes, p.ScenarioAxes) {
		columns = append(columns, axis.Columns...)
	}
	columns = append(columns, plan.Column{Name: "seed", Values: p.Seeds})
	console.Printf("\nparams:\n")
	for _, column := range columns {
		if len(column.Values) > 0 {
			console.Printf("  %s (%d): %s\n", plain.Text(column.Name), len(column.Values), samples(column.Values))
		}
	}
	if p.IsDriven() {
		for _, d := range p.Search.Space {
			console.Printf("  %s: %s\n", plain.Text(strings.Join(d.Path, ".")), plain.Text(d.String()))
		}
		return
	}
	console.Printf("  trial 0 sees %s\n", plain.Text(plain.Clip(p.Params(0).JSON(), 300)))
	if argv := p.Recipe(0, record.StageProgram, 0, "").Argv; len(argv) > 0 {
		console.Printf("  trial 0 runs %s\n", plain.Clip(shellWords(argv), 300))
	}
}

// samples shows the first few values and the last, with every type that occurs.
func samples(values []string) string {
	const shown = 8
	var types, texts []string
	for i, value := range values {
		if kind := typeOf(value); !slices.Contains(types, kind) {
			types = append(types, kind)
		} else if i >= shown && i < len(values)-1 {
			if texts[len(texts)-1] != "..." {
				texts = append(texts, "...")
			}
			continue
		}
		texts = append(texts, plain.Text(plain.Clip(cmp.Or(value, "-"), 60)))
	}
	return fmt.Sprintf("%s  [%s]", strings.Join(texts, ", "), strings.Join(types, ", "))
}

func typeOf(value string) string {
	if value == "" {
		return "absent"
	}
	return cmp.Or(map[byte]string{'"': "string", '{': "object", '[': "list", 't': "boolean", 'f': "boolean", 'n': "null"}[value[0]], "number")
}

func printRooms(job *cli.Job, offers []pool.Offer) {
	job.Console.Printf("\nrooms:\n")
	if len(offers) == 0 {
		job.Console.Printf("  none is on offer now\n")
	}
	for _, offer := range offers {
		room := offer.Room
		line := fmt.Sprintf("%s: provider %s, %d at once", room.Name, room.Provider, offer.Slots)
		if room.Paid() {
			line += ", $" + strconv.FormatFloat(room.USDPerSecond, 'f', -1, 64) + " a second"
		}
		// Only a room that a worker has opened has a tier.
		if room.Isolation != 0 {
			line += ", tier " + room.Isolation.String()
			if reason := pool.Unfit(job.Plan, job.Terms, room); reason != "" {
				line += "; sits out: " + reason
			}
		}
		job.Console.Printf("  %s\n", plain.Text(line))
	}
}

// printCost supposes that every copy goes to the most expensive rooms and runs to its time limit.
func printCost(job *cli.Job, offers []pool.Offer, copies int) {
	p, worst := job.Plan, 0.0
	for _, stage := range p.Stages() {
		costs := make([]float64, len(offers))
		for i, offer := range offers {
			costs[i] = offer.Room.Cost(offer.Room.Longest(guest.SandboxTime(p, stage)))
		}
		slices.Sort(costs)
		for _, cost := range costs[max(len(costs)-copies, 0):] {
			worst += cost * float64(mostTrials(p))
		}
	}
	job.Console.Printf("\nworst-case cost: $%.4f", worst)
	switch {
	case worst == 0:
		job.Console.Printf(" (no paid room)\n")
	case job.Terms.BudgetUSD == nil:
		job.Console.Printf(", before retries and triage\npaid rooms need a budget: add budget: {usd: N} or pass -budget N\n")
	default:
		job.Console.Printf(", before retries and triage; the budget stops the batch at $%g\n", *job.Terms.BudgetUSD)
	}
}
