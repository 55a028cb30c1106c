package page

import (
	"maps"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
)

const maxFolders = 150

// folders are each room's results in a suite that tests the rooms, in all and by the folders in the problems' names.
type folders struct {
	Rooms []roomResults
	// Rows is empty if all the problems are in one folder.
	Rows []folderRow
}

type roomResults struct {
	*record.Room
	analysis.Results
}

type folderRow struct {
	// Path ends with a slash, or is empty for the top.
	Path   string
	Trials int
	// Results has one for each room.
	Results []analysis.Results
}

func (l *layout) folders() *folders {
	results := l.suiteRuns.Conformance
	if results == nil {
		return nil
	}
	f := &folders{}
	for _, room := range results.Rooms {
		f.Rooms = append(f.Rooms, roomResults{&l.Tally.Rooms()[room], results.Total(room)})
	}
	rows, depth := map[string]*folderRow{}, l.folderDepth()
	for trial := range l.Plan.Entries {
		path := folderOf(l.Plan.Problem(trial).Name, depth)
		if rows[path] == nil {
			rows[path] = &folderRow{Path: path, Results: make([]analysis.Results, len(results.Rooms))}
		}
		rows[path].Trials++
		for i, room := range results.Rooms {
			rows[path].Results[i].Add(results.Of(trial, room))
		}
	}
	if len(rows) > 1 {
		for _, path := range head(slices.Sorted(maps.Keys(rows)), l.limit(maxFolders)) {
			f.Rows = append(f.Rows, *rows[path])
		}
		l.omit(len(f.Rows), len(rows), "folder")
	}
	return f
}

// folderDepth returns the greatest at which the folders are few beside the problems, but goes on while there is only one.
func (l *layout) folderDepth() int {
	const deepest, few, problemsEach = 8, 16, 20
	problems, above := l.Plan.Suite.Problems, 1
	for depth := 1; depth <= deepest; depth++ {
		paths := map[string]bool{}
		for i := range problems {
			paths[folderOf(problems[i].Name, depth)] = true
		}
		if above > 1 && len(paths) > min(max(len(problems)/problemsEach, few), maxFolders) {
			return depth - 1
		}
		above = len(paths)
	}
	return deepest
}

// folderOf returns up to depth folders from the start of a name.
func folderOf(name string, depth int) string {
	end := 0
	for range depth {
		end += strings.IndexByte(name[end:], '/') + 1
	}
	return name[:end]
}
