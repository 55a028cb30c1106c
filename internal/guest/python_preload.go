package guest

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/record"
)

// PythonRuntime returns the modules that requests carry in the runtime's package, by their bare names.
func PythonRuntime() (files []record.File) {
	for _, name := range []string{"__init__.py", "candidate.py", "names.py"} {
		files = append(files, record.File{Path: name, Content: record.Bytes(script("python/_fanseal/" + name))})
	}
	return files
}

// A Preload is what an interpreter may import for a request before it has the request.
type Preload struct {
	// Imports are those that the script makes before any statement that could change what they do. Each is a
	// module's name, or "scipy:stats,signal" for "from scipy import stats, signal". None is a file of the request.
	Imports []string
	// Names are the modules that the request's files could stand for, and after "./" the names in its work folder.
	Names []string
	// Fixed is the script, if it is one that a suite's reader gives to all its trials. It may be compiled ahead, but not run.
	Fixed record.Bytes
}

// FixedScript is the path of such a script. No user's file can have it.
const FixedScript = runtimeFolder + "/stage.py"

const mostPreloads = 100

var (
	// runtimeCall is the end of the runtime's main.py: the program's path, and whether there is a candidate.
	runtimeCall = regexp.MustCompile(`,("(?:[^"\\]|\\.)*"),(True|False)\)\n\z`)
	plainImport = regexp.MustCompile(`^import ([\w.]+(?: as \w+)?(?: ?, ?[\w.]+(?: as \w+)?)*)$`)
	fromImport  = regexp.MustCompile(`^from (\w[\w.]*) import\b ?\(?([\w, ]+|\*)\)?$`)
	// inert matches a statement that calls nothing and changes only its own file's names.
	inert = regexp.MustCompile(`^(?:pass|\.\.\.|[rRbBuU]*""|@(?:dataclass|property|staticmethod|classmethod)|` +
		`(?:async )?def \w+ ?\([^()]*\)[^():]*:.*|class \w+ ?(?:\([^()]*\))?:|\w+(?: ?, ?\w+)* ?(?::[^=(;]+)?= ?\(*[^=(;]*|\w+ ?: ?[\w.]+(?:\[[^(;]*\])?)$`)
	mainGuard = regexp.MustCompile(`^if __name__ ?== ?"__main__":`)
	// lazyNumpy matches a use of a part that numpy imports only then.
	lazyNumpy = regexp.MustCompile(`\b(?:np|numpy)\.(random|fft|polynomial|ma)\b`)
)

// PythonPreload reads the start of a request's script, and of the request's own modules that it imports.
func PythonPreload(request *record.Request, main string) Preload {
	p := preloader{files: map[string]string{}, seen: map[string]bool{}}
	for _, file := range request.Files {
		p.files[path.Clean(file.Path)] = string(file.Content)
	}
	main = path.Clean(main)
	if source := p.files[main]; main == runtimeFolder+"/main.py" && strings.HasPrefix(source, `__import__("_fanseal")`) {
		p.readStage(source)
	} else {
		p.folders = []string{path.Dir(main)}
		p.read(main, true)
	}
	if main == FixedScript {
		p.Fixed = record.Bytes(p.files[main])
	}
	if slices.ContainsFunc(p.Imports, func(entry string) bool { return topModule(entry) == "numpy" }) {
		p.addLazyNumpy()
	}
	for name := range p.files {
		p.addNames(name)
	}
	for _, folder := range request.Folders {
		p.addNames(path.Clean(folder))
	}
	return p.Preload
}

type preloader struct {
	Preload
	files map[string]string
	// folders are where the script's imports look first.
	folders []string
	seen    map[string]bool
}

// readStage follows the runtime, which runs the candidate and then the program.
func (p *preloader) readStage(start string) {
	call := runtimeCall.FindStringSubmatch(start[max(len(start)-2000, 0):])
	var program, candidate string
	if call == nil || json.Unmarshal([]byte(call[1]), &program) != nil {
		return
	}
	if call[2] == "True" {
		name, source, _ := strings.Cut(p.files[runtimeFolder+"/candidate"], "\n")
		if json.Unmarshal([]byte(name), &candidate) != nil {
			return
		}
		p.files[path.Clean(candidate)] = source
	}
	p.folders = []string{path.Dir(cmp.Or(candidate, program)), path.Dir(program), "."}
	if (candidate == "" || p.read(path.Clean(candidate), program == "")) && program != "" {
		p.read(path.Clean(program), true)
	}
}

// read notes a file's imports up to its first statement that acts, and reports whether there was none.
func (p *preloader) read(file string, isMain bool) bool {
	if p.seen[file] {
		return true
	}
	p.seen[file] = true
	skipBelow := -1
	for indent, statement := range pythonStatements(p.files[file]) {
		if skipBelow >= 0 && indent > skipBelow {
			continue
		}
		skipBelow = -1
		switch entries := importEntries(statement); {
		case entries != nil:
			if slices.ContainsFunc(entries, func(entry string) bool { return !p.add(entry) }) {
				return false
			}
		case mainGuard.MatchString(statement) && !isMain:
			skipBelow = indent
		case !inert.MatchString(statement):
			return false
		case strings.HasPrefix(strings.TrimPrefix(statement, "async "), "def "):
			skipBelow = indent // a class's body runs, and a function's does not
		}
	}
	return true
}

func importEntries(statement string) (entries []string) {
	names := func(list string) (names []string) {
		for item := range strings.SplitSeq(list, ",") {
			if words := strings.Fields(item); len(words) > 0 {
				names = append(names, words[0])
			}
		}
		return names
	}
	if found := plainImport.FindStringSubmatch(statement); found != nil {
		return names(found[1])
	} else if found := fromImport.FindStringSubmatch(statement); found != nil {
		return []string{found[1] + ":" + strings.Join(names(found[2]), ",")}
	}
	return nil
}

func topModule(entry string) string {
	if end := strings.IndexAny(entry, ".:"); end >= 0 {
		return entry[:end]
	}
	return entry
}

// add reports whether later imports may be added too.
func (p *preloader) add(entry string) bool {
	var own []string
	for _, folder := range p.folders {
		module := path.Join(folder, topModule(entry))
		for name := range p.files {
			if (strings.HasPrefix(name, module+"/") || name == module+".py") && !slices.Contains(own, name) {
				own = append(own, name)
			}
		}
	}
	if len(own) > 0 {
		// Only a module of one file is followed. A large file's text is not here.
		return len(own) == 1 && path.Base(own[0]) == topModule(entry)+".py" && p.files[own[0]] != "" && p.read(own[0], false)
	}
	if !slices.Contains(p.Imports, entry) {
		p.Imports = append(p.Imports, entry)
	}
	return len(p.Imports) < mostPreloads
}

func (p *preloader) addLazyNumpy() {
	var parts []string
	for file := range p.seen {
		for _, found := range lazyNumpy.FindAllStringSubmatch(p.files[file], -1) {
			parts = append(parts, "numpy."+found[1])
		}
	}
	slices.Sort(parts)
	p.Imports = append(p.Imports, slices.Compact(parts)...)
}

func (p *preloader) addNames(file string) {
	parts := strings.Split(file, "/")
	if parts[0] == runtimeFolder {
		return
	}
	p.Names = append(p.Names, "./", "./"+parts[0])
	if ext := path.Ext(file); ext == ".py" || ext == ".pyc" || ext == ".so" {
		for _, part := range parts {
			p.Names = append(p.Names, topModule(part))
		}
	}
}
