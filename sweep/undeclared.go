package sweep

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/glob"
)

// noticeUndeclared tells of files here that a command names, or that its Python imports, and that the sandbox will lack.
func (l *loader) noticeUndeclared(f *fileList, declared []guest.File) {
	// settled has each path that the sandbox has, or that has been looked at.
	settled := map[string]bool{".": true, "..": true, "/": true}
	for _, name := range slices.Concat(namesOf(slices.Concat(f.program, f.shared, f.folders)), l.outputs) {
		for ; !settled[name]; name = path.Dir(name) {
			settled[name] = true
		}
	}
	kept, ofChecker := record.Request{Outputs: l.outputs}, indexOf(f.checker, f.checkerFiles)
	notice := func(at input.Place, name, use string) bool {
		if settled[name] {
			return false
		}
		settled[name] = true
		info, err := os.Stat(l.locate(name))
		switch {
		case err != nil || kept.Keeps(name) || path.IsAbs(name) && !glob.Contains(l.folder, name):
			return false
		case ofChecker.has(file{Match: glob.Match{Info: info}}):
			l.noticef(at, "%s belongs to the checker, so the command will not find it; give each stage its own copy", name)
		case !isLocal(name):
			l.noticef(at, "a sandbox cannot see %s; add it to files, and pass it as %s", name, path.Base(name))
		default:
			l.noticef(at, "%s is here, but not in the sandbox; %s, add it to files", name, use)
		}
		return true
	}
	noticeModule := func(at input.Place, stem, use string) {
		if !notice(at, stem+".py", use) && l.isFile(stem+"/__init__.py") {
			notice(at, stem, use)
		}
	}

	for i, word := range l.command[1:] {
		if l.command[i].Text == "-m" {
			noticeModule(word.Place, glob.Clean(strings.ReplaceAll(word.Text, ".", "/")), "if the command runs it")
		}
		for _, form := range l.forms(word.Text) {
			_, value, _ := strings.Cut(form, "=")
			if notice(word.Place, glob.Clean(cmp.Or(value, form)), "if the command needs it") {
				break
			}
		}
	}
	for _, source := range declared {
		if path.Ext(source.Name) == ".py" && source.Name == source.OnDisk {
			for _, module := range guest.PythonImports(string(source.Content)) {
				noticeModule(l.command[0].Place, path.Join(path.Dir(source.Name), module), "since "+source.Name+" imports it")
			}
		}
	}
}
