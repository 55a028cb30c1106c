package gate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/cmd/internal/gate"
)

// The oracle is a ladder of answers, worst first. A file gets worse by going down it, and the
// test follows each file through its moves, so it needs neither the gate's join nor its rules.
var ladders = [][]string{
	{"!!!", "A!!", "A!A", "ABA", "AAA"},
	{"!!!", "!!A", "!BA", "CBA", "CBB", "BBB"},
	{"!!!", "aaa", "AAA"},
	{"!!!", "a!!", "A!a", "Aaa", "AaA", "AAA"},
}

type climber struct {
	file
	ladder []string
	rung   int
}

// A world makes a random night, and the next one from it.
type world struct {
	*rand.Rand
	used map[string]bool
}

// freePath gives a path that neither night has. Most share their file name with others.
func (w *world) freePath() string {
	for {
		path := "t/" + []string{"", "array/", "string/", "array/from/", "map/"}[w.IntN(5)] + []string{"length", "name", "at", "keys"}[w.IntN(4)] + ".js"
		if !w.used[path] {
			w.used[path] = true
			return path
		}
	}
}

func (w *world) newFile() climber {
	ladder := ladders[w.IntN(len(ladders))]
	return climber{file{path: w.freePath(), content: fmt.Sprint(w.Uint64())}, ladder, w.IntN(len(ladder))}
}

// next changes the files. None gets worse but the victim, which may be -1.
func (w *world) next(old []climber, victim int, mayAddFailure bool) (now []climber) {
	removed := false
	for i, c := range old {
		switch w.IntN(5) {
		case 0:
			if i != victim {
				removed = true
				continue
			}
		case 1:
			c.path = w.freePath()
		case 2:
			c.content = fmt.Sprint(w.Uint64())
		}
		if i == victim {
			c.rung = w.IntN(c.rung)
		} else if w.IntN(3) == 0 {
			c.rung += w.IntN(len(c.ladder) - c.rung)
		}
		now = append(now, c)
	}
	for range w.IntN(4) {
		c := w.newFile()
		// A new file that fails may be a removed one, moved and edited.
		if c.rung = len(c.ladder) - 1; mayAddFailure && !removed && w.IntN(2) == 0 {
			c.rung = 0
		}
		now = append(now, c)
	}
	return now
}

func suiteOf(climbers []climber, format1 bool) suite {
	s := suite{format1: format1, files: []file{{"t/steady.js", "steady", "AAA"}}}
	for _, c := range climbers {
		s.files = append(s.files, file{c.path, c.content, c.ladder[c.rung]})
	}
	slices.SortFunc(s.files, func(a, b file) int { return strings.Compare(s.nameOf(a), s.nameOf(b)) })
	return s
}

func TestATrialThatGotWorseIsAlwaysRed(t *testing.T) {
	pairs := uint64(200)
	if testing.Short() {
		pairs = 20
	}
	for seed := range pairs {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 13)), used: map[string]bool{}}
		var old []climber
		for range 1 + w.IntN(6) {
			old = append(old, w.newFile())
		}
		victim, format1 := w.IntN(len(old)), w.IntN(3) == 0
		if old[victim].rung == 0 || w.IntN(3) == 0 {
			victim = -1
		}
		was, now := suiteOf(old, format1), suiteOf(w.next(old, victim, !format1), false)
		problems := judge(t, write(t, now.batch()), gate.Options{Baseline: write(t, was.batch())}).Problems
		// Names alone can leave a doubt, which is red. They leave none if no file has changed its name.
		inDoubt := format1 && slices.ContainsFunc(now.files, func(f file) bool {
			return !slices.ContainsFunc(was.files, func(g file) bool { return f.path == g.path && now.nameOf(f) == was.nameOf(g) })
		})
		if red := problems != nil; red != (victim >= 0) && (!red || !inDoubt) {
			t.Errorf("seed %d: file %d got worse, and the problems are %q\nfrom %v\nto   %v", seed, victim, problems, was, now)
		}
	}
}
