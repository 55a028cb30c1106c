package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A link leads from a file or a trial to one in the baseline that it is, or may be.
type link struct {
	before int
	// A doubtful link can show a regression, but cannot excuse a mismatch.
	doubtful bool
}

func isSure(l link) bool { return !l.doubtful }

// place is the most that is known of where a file lies. A name is the end of its path.
func place(file *plan.Entry) string { return cmp.Or(file.Path, file.Name) }

// endsOf gives a/b.js, then b.js, for a file at a/b.js.
func endsOf(file *plan.Entry) (ends []string) {
	for end, more := place(file), true; more; _, end, more = strings.Cut(end, "/") {
		ends = append(ends, end)
	}
	return ends
}

// A fileJoin finds each of tonight's files in the baseline.
type fileJoin struct {
	now, old []plan.Entry
	// links has a list for each of tonight's files.
	links [][]link
}

// joinFiles joins by path, then by content, and last by the end of the path.
func joinFiles(now, old []plan.Entry) [][]link {
	j := &fileJoin{now: now, old: old, links: make([][]link, len(now))}
	j.byPath()
	j.byName()
	j.byContent()
	j.byEnd()
	return j.links
}

// index lists files under each of their keys, but for those to leave out.
func index[K comparable](files []plan.Entry, leaveOut map[int]bool, keys func(*plan.Entry) []K) map[K][]int {
	groups := map[K][]int{}
	for i := range files {
		if leaveOut[i] {
			continue
		}
		for _, key := range keys(&files[i]) {
			groups[key] = append(groups[key], i)
		}
	}
	return groups
}

func (j *fileJoin) byPath() {
	paths := index(j.old, nil, func(file *plan.Entry) []string { return []string{file.Path} })
	for i, file := range j.now {
		if same := paths[file.Path]; file.Path != "" && same != nil {
			j.links[i] = []link{{before: same[0]}}
		}
	}
}

// byName joins where either file has no path. A name grows and shrinks as
// other files come and go, so a file is joined with all that it may have been.
func (j *fileJoin) byName() {
	name := func(file *plan.Entry) []string { return []string{file.Name} }
	inUse, names, ends := index(j.now, nil, name), index(j.old, nil, name), index(j.old, nil, endsOf)
	for i, file := range j.now {
		if j.links[i] != nil {
			continue
		}
		var choices []int
		if file.Path == "" {
			choices = append(choices, ends[file.Name]...)
		}
		for _, end := range endsOf(&file) {
			if at := names[end]; at != nil && j.old[at[0]].Path == "" {
				choices = append(choices, at...)
			}
		}
		for _, before := range slices.Compact(slices.Sorted(slices.Values(choices))) {
			switch was := &j.old[before]; {
			case was.Name == file.Name:
				j.links[i] = append(j.links[i], link{before: before})
			case names[file.Name] == nil || inUse[was.Name] == nil:
				j.links[i] = append(j.links[i], link{before: before, doubtful: was.Digest != file.Digest})
			}
		}
	}
}

// byContent follows content that has left its place. It is a doubt if another file has that place.
func (j *fileJoin) byContent() {
	taken, stayed, unchanged := map[int]bool{}, map[int]bool{}, map[int]bool{}
	for i, links := range j.links {
		for _, l := range links {
			if taken[l.before] = true; j.old[l.before].Digest == j.now[i].Digest {
				stayed[l.before], unchanged[i] = true, true
			}
		}
	}
	// Files may have the same content, and then the ends of their paths tell them apart.
	type key struct {
		content record.Digest
		end     string
	}
	keys := func(file *plan.Entry) (all []key) {
		for _, end := range append(endsOf(file), "") {
			all = append(all, key{file.Digest, end})
		}
		return all
	}
	moved := index(j.old, stayed, keys)
	for i := range j.now {
		if unchanged[i] {
			continue
		}
		for _, before := range nearest(moved, keys(&j.now[i])) {
			j.links[i] = append(j.links[i], link{before: before, doubtful: taken[before]})
		}
	}
}

// byEnd suspects a new file of being a removed one that was both moved and edited.
func (j *fileJoin) byEnd() {
	found := map[int]bool{}
	for _, l := range slices.Concat(j.links...) {
		found[l.before] = true
	}
	gone := index(j.old, found, endsOf)
	for i := range j.now {
		if j.links[i] != nil {
			continue
		}
		for _, before := range nearest(gone, endsOf(&j.now[i])) {
			j.links[i] = append(j.links[i], link{before: before, doubtful: true})
		}
	}
}

// nearest returns the files under the first key that has any.
func nearest[K comparable](files map[K][]int, keys []K) []int {
	for _, key := range keys {
		if found := files[key]; found != nil {
			return found
		}
	}
	return nil
}
