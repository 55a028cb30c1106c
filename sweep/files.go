package sweep

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A file has been found, and not yet read.
type file struct {
	glob.Match
	// by is the value in the sweep that led to it.
	by *input.Node
	// name is the path by which the sandbox, or for a candidate the report, knows it.
	name     string
	mustPass bool
}

// A fileList has each file of a sweep in its role. The program, the checker and
// the labels are lists of at most one.
type fileList struct {
	program, candidates, controls, labels []file
	// shared are the first stage's helpers and data, or the task's files.
	shared                []file
	checker, checkerFiles []file
	// folders and checkerFolders are the empty folders among each stage's files.
	folders, checkerFolders []file
	// labelRows is the value of candidates.labels.
	labelRows *input.Node
}

func (l *loader) locate(written string) string { return glob.Locate(l.folder, glob.Clean(written)) }

// findFiles finds every file that the sweep names, and keeps the roles apart.
// With an error, it returns those that it found.
func (l *loader) findFiles() (*fileList, error) {
	f := &fileList{}
	var candidates, mustPass, mustFail *input.Node
	var errs []error
	if node := l.keys.candidates; node != nil && node.Kind == input.Map {
		err := node.Fields(input.Keep("files", &candidates), input.Keep("labels", &f.labelRows))
		if err == nil && candidates == nil && l.Plan.Mode == plan.ModeSweep {
			err = node.Errorf(`candidates has no files; add files: "submissions/*.js"`)
		}
		errs = append(errs, err)
	}
	if node := l.keys.controls; node != nil {
		errs = append(errs, node.Fields(input.Keep("must_pass", &mustPass), input.Keep("must_fail", &mustFail)))
	}
	find := func(node *input.Node, finder input.Reader[[]file]) []file {
		if node == nil {
			return nil
		}
		found, err := finder(node)
		errs = append(errs, err)
		return found
	}
	f.program = find(l.keys.program, l.findOne)
	f.candidates = find(candidates, l.findAll(false))
	f.controls = find(mustPass, l.findAll(false))
	for i := range f.controls {
		f.controls[i].mustPass = true
	}
	f.controls = append(f.controls, find(mustFail, l.findAll(false))...)
	f.checker = find(l.keys.checker, l.findOne)
	f.checkerFiles = find(l.keys.checkerFiles, l.findAll(true))
	if f.labelRows != nil && f.labelRows.Kind == input.String {
		f.labels = find(f.labelRows, l.findOne)
	}
	f.shared = append(find(l.keys.files, l.findAll(true)), find(l.keys.taskFiles, l.findTaskFiles)...)
	f.shared, f.folders = splitFolders(f.shared)
	l.emptyOutputFolders(f)
	f.checkerFiles, f.checkerFolders = splitFolders(f.checkerFiles)
	if l.keys.program == nil && l.keys.task == nil {
		err := l.findCommandFiles(f)
		if err == nil && l.wandb {
			err = l.findWandbFiles(f)
		}
		errs = append(errs, err)
	}
	if err := input.Join(nil, errs...); err != nil {
		return f, err
	}
	if err := l.separateRoles(f); err != nil {
		return f, err
	}
	return f, l.impliedCommand(f)
}

func splitFolders(found []file) (files, folders []file) {
	for _, f := range found {
		if !f.Info.IsDir() {
			files = append(files, f)
		} else if f.name != "" {
			folders = append(folders, f)
		}
	}
	return files, folders
}

func namesOf(files []file) (names []string) {
	for _, f := range files {
		names = append(names, f.name)
	}
	slices.Sort(names)
	return names
}

// mayBeMissing reports whether err only says that an unneeded file is missing. A live
// session needs just the task's files. It finds the others to keep them out of its work folder.
func (l *loader) mayBeMissing(node *input.Node, err error) bool {
	return l.Plan.Mode == plan.ModeLive && node != l.keys.taskFiles &&
		(errors.Is(err, fs.ErrNotExist) || errors.Is(err, glob.ErrNothing))
}

// findOne finds a file that is named in full, with no pattern.
func (l *loader) findOne(node *input.Node) ([]file, error) {
	if node.Kind != input.String || node.Text == "" {
		return nil, node.Want("the path of one file")
	}
	written := glob.Clean(node.Text)
	info, err := os.Stat(l.locate(written))
	switch {
	case l.mayBeMissing(node, err):
		return nil, nil
	case err != nil:
		return nil, node.Wrap(input.FileError(l.locate(written), written, err))
	case info.IsDir():
		return nil, node.Errorf("%s is a folder; name a file", written)
	}
	match := glob.Match{Base: path.Dir(written), Rest: path.Base(written), Named: true, Info: info}
	return []file{{Match: match, by: node, name: sandboxName(match)}}, nil
}

// findAll finds what a list of files, folders and patterns names.
func (l *loader) findAll(deep bool) input.Reader[[]file] {
	return func(node *input.Node) ([]file, error) {
		lists, err := input.Each(func(item *input.Node) (files []file, err error) {
			pattern, err := input.Word(item)
			if err != nil {
				return nil, item.Want("a path or a pattern")
			}
			l.finder.EmptyFolders = !l.format1 && (node == l.keys.files || node == l.keys.checkerFiles)
			matches, err := l.finder.Find(pattern, deep)
			if l.mayBeMissing(node, err) {
				return nil, nil
			}
			for _, match := range matches {
				files = append(files, file{Match: match, by: item, name: sandboxName(match)})
			}
			return files, item.Wrap(err)
		})(node)
		return sortedUnique(slices.Concat(lists...)), err
	}
}

// sortedUnique sorts files by path, and keeps one where patterns overlap.
func sortedUnique(files []file) []file {
	slices.SortStableFunc(files, func(a, b file) int {
		if order := strings.Compare(a.Path(), b.Path()); order != 0 || a.Named == b.Named {
			return order
		}
		if a.Named {
			return -1
		}
		return 1
	})
	return slices.CompactFunc(files, func(a, b file) bool { return a.Path() == b.Path() })
}

// sandboxName is a file's path from the sweep's folder. A file outside that
// folder keeps only the last part of what was written: ../lib/plant.js becomes
// plant.js, and a.csv in the folder ../data becomes data/a.csv.
func sandboxName(m glob.Match) string {
	switch folder := path.Base(m.Base); {
	case isLocal(m.Path()):
		return m.Path()
	case m.Named || !isLocal(folder):
		return m.Rest
	default:
		return path.Join(folder, m.Rest)
	}
}

// isLocal reports whether a clean path stays below its folder, on any platform.
func isLocal(clean string) bool {
	return clean != ".." && !strings.HasPrefix(clean, "../") && !path.IsAbs(clean) && filepath.VolumeName(clean) == ""
}

// separateRoles settles files that were found for two roles. A file is dropped from
// the role that only matched it by a pattern or a folder. Naming one of the
// checker's files in full for the first stage is an error.
func (l *loader) separateRoles(f *fileList) error {
	ofChecker := indexOf(f.checker, f.checkerFiles)
	for _, exposed := range []*[]file{&f.program, &f.candidates, &f.controls, &f.shared} {
		*exposed = l.leaveOut(*exposed, ofChecker, "the checker's")
		if at := slices.IndexFunc(*exposed, ofChecker.has); at >= 0 && (exposed == &f.shared || l.Plan.Mode == plan.ModeSweep) {
			leak := (*exposed)[at]
			return leak.by.Errorf("%s belongs to the checker, and may not reach a candidate; remove it from one list, or give each stage its own copy", leak.Path())
		}
	}
	namedHelpers := slices.DeleteFunc(slices.Clone(f.shared), func(helper file) bool { return !helper.Named })
	f.candidates = l.leaveOut(f.candidates, indexOf(f.program, namedHelpers), "the program or one of its files")
	f.candidates = slices.DeleteFunc(f.candidates, indexOf(f.labels).has)
	f.shared = l.leaveOut(f.shared, indexOf(f.candidates, f.controls, f.labels), "a candidate, a control or their labels")
	f.shared = slices.DeleteFunc(f.shared, indexOf(f.program).has)
	f.checkerFiles = slices.DeleteFunc(f.checkerFiles, indexOf(f.checker).has)
	return nil
}

// leaveOut drops the unwanted files that came by a pattern or a folder, with one notice for each of those.
func (l *loader) leaveOut(files []file, unwanted fileIndex, role string) []file {
	var firsts []file
	counts := map[*input.Node]int{}
	files = slices.DeleteFunc(files, func(f file) bool {
		drop := !f.Named && unwanted.has(f)
		if drop {
			if counts[f.by]++; counts[f.by] == 1 {
				firsts = append(firsts, f)
			}
		}
		return drop
	})
	for _, f := range firsts {
		if count := counts[f.by]; count == 1 {
			l.noticef(f.by.Place, "%s is left out of %s, since it is %s", f.Path(), input.Quote(f.by.Text), role)
		} else {
			l.noticef(f.by.Place, "%d files, such as %s, are left out of %s, since each is %s", count, f.Path(), input.Quote(f.by.Text), role)
		}
	}
	return files
}

// A fileIndex is a set of files on disk, whichever link or spelling leads to
// them. It groups them by size and time, so that few need comparing.
type fileIndex map[[2]int64][]os.FileInfo

func indexOf(lists ...[]file) fileIndex {
	index := fileIndex{}
	for _, f := range slices.Concat(lists...) {
		index[f.sizeAndTime()] = append(index[f.sizeAndTime()], f.Info)
	}
	return index
}

func (f file) sizeAndTime() [2]int64 { return [2]int64{f.Info.Size(), f.Info.ModTime().UnixNano()} }

func (index fileIndex) has(f file) bool {
	return slices.ContainsFunc(index[f.sizeAndTime()], func(info os.FileInfo) bool { return os.SameFile(info, f.Info) })
}

// nameEntries gives each candidate file the shortest of its names that no other
// shares, and sorts them by it. Names are normalised to NFC, since some file
// systems decompose them.
func nameEntries(files []file) error {
	for i := range files {
		files[i].name = norm.NFC.String(path.Base(files[i].Rest))
	}
	for _, longer := range []func(file) string{
		func(f file) string { return f.Rest },
		func(f file) string { return sandboxName(glob.Match{Base: f.Base, Rest: f.Rest}) },
	} {
		uses := map[string]int{}
		for _, f := range files {
			uses[f.name]++
		}
		for i, f := range files {
			if uses[f.name] > 1 {
				files[i].name = norm.NFC.String(longer(f))
			}
		}
	}
	return sortByName(files)
}

// sortByName sorts files, and refuses two with one name, or one whose name is another's folder.
func sortByName(files []file) error {
	slices.SortStableFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	byName := make(map[string]file, len(files))
	for _, f := range files {
		for name := f.name; name != "."; name = path.Dir(name) {
			if other, taken := byName[name]; taken {
				return f.by.Errorf("%s and %s would both be known as %s; rename one", other.Path(), f.Path(), input.Quote(name))
			}
		}
		byName[f.name] = f
	}
	return nil
}

// checkTotal refuses too many bytes before any is read. It does not count a file
// that is too large by itself, since that one is never read.
func checkTotal(each int64, lists ...[]file) error {
	var total int64
	for _, next := range slices.Concat(lists...) {
		if next.Info.Size() <= each {
			total += next.Info.Size()
		}
		if total > plan.MaxTotalSourceBytes {
			return tooManyBytes(next.by.Place)
		}
	}
	return nil
}
