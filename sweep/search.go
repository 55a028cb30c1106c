package sweep

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	defaultSample = 64
	mostSampled   = 1_000_000
	// firstFreshSeed does not follow the count of seeds, so that a confirmation's runs can be reused when that changes.
	firstFreshSeed = 1000
)

// A search is what the key of that name asks for.
type search struct {
	// node is nil without the key. misread is set if it has a mistake, which should lead to no others.
	node    *input.Node
	misread bool
	// method is empty for a grid.
	method plan.Method
	// count is the size of a sample, or if it is not 0, the most points to take of a grid.
	count, seed int
	// halving and confirm are nil if they are not asked for.
	halving, confirm *input.Node
	first            int
	keep             *big.Rat
	top, freshSeeds  int
}

func (s *search) samples() bool { return s.method == plan.Halton || s.method == plan.Random }

func (s *search) capsGrid(leaves []*axis) bool {
	return s.method == "" && s.count > 0 && combinations(leaves, s.count+1) > s.count
}

func (l *loader) isDriven() bool { return l.search.method == plan.Driven }

func (l *loader) readSearch(node *input.Node) error {
	s := &l.search
	var method plan.Method
	var count int
	err := node.Fields(
		input.Into("method", &method, readMethod),
		input.Into("candidates", &count, input.Whole(1, mostSampled)),
		input.Into("seed", &s.seed, input.Whole(0, math.MaxUint32)),
		input.Field{Key: "halving", Read: s.readHalving},
		input.Field{Key: "confirm", Read: s.readConfirm},
	)
	if s.node, s.misread = node, s.misread || err != nil; !l.isDriven() {
		s.method, s.count = cmp.Or(method, s.method), cmp.Or(count, s.count)
		return err
	}
	for _, key := range []string{"method", "candidates"} {
		if unused := node.Get(key); unused != nil {
			l.noticef(unused.Place, "search.%s is not used, since an outside program chooses the candidates", key)
		}
	}
	return err
}

func readMethod(node *input.Node) (plan.Method, error) {
	switch node.Text {
	case "grid":
		return "", node.Errorf("a grid needs no method; remove it")
	case "bayes", "tpe":
		return "", node.Errorf("%s needs an optimiser; remove method and run python -m fanseal.optuna on this file, or write halton", node.Text)
	}
	return input.OneOf(plan.Halton, plan.Random)(node)
}

func (s *search) readHalving(node *input.Node) error {
	s.halving, s.first, s.keep = node, 1, big.NewRat(1, 4)
	return node.Fields(input.Into("first", &s.first, input.Whole(1, plan.MaxTrials)), input.Into("keep", &s.keep, readKeep))
}

func readKeep(node *input.Node) (*big.Rat, error) {
	const most = 0.9
	share, err := input.Positive(node)
	if err != nil || share > most {
		return nil, node.Want("the share that goes on, above 0 and at most 0.9, such as 0.25")
	}
	return decimal(share), nil
}

// decimal returns a number as it was written, without the error of its double.
func decimal(x float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'e', -1, 64)) // A finite number always parses.
	return exact
}

func (s *search) readConfirm(node *input.Node) error {
	s.confirm, s.top, s.freshSeeds = node, 5, 20
	return node.Fields(input.Into("top", &s.top, input.Whole(1, plan.MaxTrials)), input.Into("seeds", &s.freshSeeds, input.Whole(1, plan.MaxTrials)))
}

// settleSearch fills in the search's defaults, and refuses what does not suit the axes.
func (l *loader) settleSearch(g *grid) (err error) {
	s, node := &l.search, l.search.node
	if s.misread {
		return nil
	}
	refuse := func(at input.Place, format string, args ...any) { err = input.Join(err, at.Errorf(format, args...)) }
	if s.method == "" && node != nil && !l.wandb && (node.Get("candidates") != nil || slices.ContainsFunc(g.parameters, (*axis).isDrawn)) {
		s.method = plan.Halton
	}
	for _, a := range g.named() {
		switch name := input.Shorten(a.Columns[0].Name); {
		case !a.isDrawn():
		case !slices.Contains(g.parameters, a):
			refuse(a.Place, "only parameters are sampled, and %s is not one; list its values, or write {linspace: [first, last, count]}", name)
		case s.method == "" && l.wandb:
			refuse(a.Place, "%s is a distribution, which a grid cannot list; change the method to random, or list its values", name)
		case s.method == "":
			refuse(a.Place, "%s is a distribution, which a grid cannot list; add search: {method: halton, candidates: %d}, or write {linspace: [first, last, count]}", name, defaultSample)
		}
	}
	switch {
	case s.samples() && !slices.ContainsFunc(g.parameters, (*axis).varies):
		refuse(cmp.Or(node, l.root).Place, "no parameter varies, so there is nothing to sample; add one such as kp: {uniform: [1, 50]}, or remove method and candidates")
	case s.samples():
		s.count = cmp.Or(s.count, defaultSample)
	case l.isDriven() && len(g.rows) > 0:
		refuse(g.rows[0].Place, "an outside program chooses the candidates, so this table cannot; remove it, and have that program ask for its rows")
	case s.method == "" && node.Get("seed") != nil:
		refuse(node.Get("seed").Place, "a grid draws nothing, so search.seed has no use; add method: halton, or remove it")
	case s.method == "" && node != nil && s.halving == nil && s.confirm == nil:
		refuse(node.Place, "search asks for nothing; add method, halving or confirm")
	}
	for _, round := range []*input.Node{s.halving, s.confirm} {
		if round != nil && l.keys.pass == nil && l.keys.metric == nil {
			refuse(round.Place, "%s needs a ranking; add metric or pass, with a key that the program prints", round.Key)
		}
	}
	switch {
	case s.halving == nil:
	case l.isDriven():
		refuse(s.halving.Place, "an outside program chooses each round, so halving cannot; remove it")
	case g.seeds == nil || g.seeds.len() < 2:
		refuse(s.halving.Place, "halving gives the better candidates more seeds, so it needs several; write seeds: 16")
	case s.first >= g.seeds.len():
		refuse(s.halving.Place, "halving starts with %d seeds, and the sweep has only %d; lower first, or raise seeds", s.first, g.seeds.len())
	}
	return err
}

// choosePoints turns the parameters into the axes that the plan crosses.
func (l *loader) choosePoints(leaves []*axis) ([]*axis, error) {
	s := &l.search
	var points *axis
	var err error
	switch {
	case len(leaves) == 0:
		return nil, nil
	case l.isDriven():
		// One point stands for those to come, while the command is checked.
		points, err = draw(leaves, plan.Random, 0, 1)
	case s.samples():
		if points, err = draw(leaves, s.method, int64(s.seed), s.count); err == nil {
			if points.keepDistinct(nil); points.Len() < s.count {
				l.noticef(l.keys.parameters.Place, "the sample draws some points more than once, and each is run once (%d of %d kept); a list is a choice among its values, and a range is {uniform: [low, high]}", points.Len(), s.count)
			}
		}
	case s.capsGrid(leaves):
		l.noticef(l.root.Get("run_cap").Place, "the grid has more points than run_cap, so only its first %d run; remove run_cap for all, or change the method to random", s.count)
		points, err = cross(leaves, s.count)
	default:
		return joinNested(leaves)
	}
	return []*axis{points}, err
}

// planSearch writes the search into a plan that has its axes.
func (l *loader) planSearch(g *grid, entries, controls int) error {
	s, p := &l.search, l.Plan
	if s.method == "" && s.halving == nil && s.confirm == nil {
		return nil
	}
	p.Search = &plan.Search{Method: s.method, Seed: int64(s.seed)}
	if l.isDriven() {
		p.Search.Candidates = s.count
	}
	if s.method != "" {
		p.Search.Space = spaceOf(g.declared)
	}
	candidates, seeds := p.Candidates()*max(entries, 1), max(len(p.Seeds), 1)
	if s.halving != nil {
		p.Search.Halving, seeds = rungs(candidates, s.first, seeds, s.keep), s.first
	}
	if s.confirm != nil && !l.isDriven() {
		s.top = min(s.top, candidates)
	}
	_, later := p.LaterRounds()
	// Without the confirmation, the trials are no more than the grid's.
	if left := plan.MaxTrials - later - (candidates+controls)*seeds*p.Scenarios(); s.top*s.freshSeeds > left/p.Scenarios() {
		return s.confirm.Errorf("with the confirmation, the study has more trials than the limit of %d; lower top or seeds", plan.MaxTrials)
	}
	if s.confirm == nil {
		return nil
	}
	if p.Search.Confirm = (plan.Confirm{Top: s.top, Seeds: freshSeeds(p.Seeds, s.freshSeeds)}); p.Seeds == nil && l.keys.command != nil {
		l.noticef(s.confirm.Place, "only the last round has a seed, so a command that cannot take one fails late; add seeds: 1")
	}
	return nil
}

// rungs multiplies the candidates by keep, rounding up, and divides the seeds by it, to the nearest.
func rungs(candidates, first, seeds int, keep *big.Rat) []plan.Rung {
	all := []plan.Rung{{Candidates: candidates, Seeds: first}}
	for met := first; met < seeds; {
		kept := new(big.Rat).Mul(big.NewRat(int64(candidates), 1), keep)
		if candidates = floor(kept); !kept.IsInt() {
			candidates++
		}
		more := new(big.Rat).Quo(big.NewRat(int64(met), 1), keep)
		if candidates == 1 || more.Cmp(big.NewRat(int64(seeds), 1)) >= 0 {
			met = seeds
		} else {
			met = max(floor(more.Add(more, big.NewRat(1, 2))), met+1)
		}
		all = append(all, plan.Rung{Candidates: candidates, Seeds: met})
	}
	return all
}

func floor(x *big.Rat) int { return int(new(big.Int).Quo(x.Num(), x.Denom()).Int64()) }

func freshSeeds(used []string, count int) (fresh []string) {
	taken := make(map[string]bool, len(used))
	for _, seed := range used {
		taken[seed] = true
	}
	for n := firstFreshSeed; len(fresh) < count; n++ {
		if seed := strconv.Itoa(n); !taken[seed] {
			fresh = append(fresh, seed)
		}
	}
	return fresh
}
