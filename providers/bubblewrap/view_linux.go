package bubblewrap

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/bwrap"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
)

var systemPath = []string{"/usr/local/bin", "/usr/bin", "/bin"}

// A program is an interpreter of the host.
type program struct {
	// path is the name it is started by, and file what that links to.
	path, file string
	// needs are the files and folders beside it that it cannot do without.
	needs []string
}

// findInterpreter returns the first program of that name on PATH that a sandbox
// can use. It may be a version manager's shim, so it is asked where it really is:
// the query prints its path, and then any prefixes that hold its library.
func findInterpreter(ctx context.Context, config providers.Config, name string, query ...string) (program, bool) {
	var skipped []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		output, err := exec.CommandContext(ctx, filepath.Join(dir, name), query...).Output()
		if err != nil {
			continue
		}
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		found, err := locate(lines[0], lines[1:])
		if err == nil {
			return found, true
		}
		if !slices.Contains(skipped, lines[0]) {
			skipped = append(skipped, lines[0])
			lifecycle.Notify(config, "passing over a %s: %v", name, err)
		}
	}
	return program{}, false
}

func findCommand(name string) (program, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return program{}, fmt.Errorf("the room's command is missing: install it, or give its full path: %w", err)
	}
	return locate(path, nil)
}

func locate(path string, prefixes []string) (program, error) {
	file, err := filepath.EvalSymlinks(path)
	if err != nil {
		return program{}, err
	}
	found := program{path: path, file: file}
	lib := filepath.Join(filepath.Dir(file), "..", "lib")
	if shared, _ := filepath.Glob(filepath.Join(lib, "*.so*")); len(shared) > 0 {
		found.needs = append(found.needs, lib)
	}
	// Never a whole prefix, which may be a home folder.
	for _, prefix := range prefixes {
		found.needs = append(found.needs, filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "pyvenv.cfg"))
		// An environment's own commands and data come too.
		if exists(filepath.Join(prefix, "pyvenv.cfg")) || exists(filepath.Join(prefix, "conda-meta")) {
			found.needs = append(found.needs, filepath.Join(prefix, "bin"), filepath.Join(prefix, "share"))
		}
	}
	if asRoot() {
		for _, place := range append(prefixes, file) {
			if !openToAll(place) {
				return program{}, fmt.Errorf("%s is closed to the user nobody, as whom root's sandboxes run: install it for all users, or run the worker as its owner and not as root", place)
			}
		}
	}
	return found, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// links returns the names by which a program's path leads to its file.
func (p *program) links() (names []string) {
	for name := p.path; !slices.Contains(names, name); {
		names = append(names, name)
		target, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(name), target)
		}
		name = filepath.Clean(target)
	}
	return names
}

func openToAll(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o001 != 0 && (path == "/" || openToAll(filepath.Dir(path)))
}

// view returns bwrap's arguments for the system and the programs.
func view(programs []program) []string {
	var args, shown []string
	covered := func(path string) bool {
		return slices.ContainsFunc(shown, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
	}
	// What lies in /tmp, which a sandbox may write to, gets a read-only folder around it.
	var wrapped []string
	add := func(option, from, path string) {
		if covered(path) {
			return
		}
		if parts := strings.SplitN(path, "/", 4); len(parts) == 4 && parts[1] == "tmp" && !slices.Contains(wrapped, "/tmp/"+parts[2]) {
			args, wrapped = append(args, "--tmpfs", "/tmp/"+parts[2]), append(wrapped, "/tmp/"+parts[2])
		}
		args, shown = append(args, option, from, path), append(shown, path)
	}
	show := func(path string) { add("--ro-bind-try", path, path) }
	for _, path := range bwrap.System {
		if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
			add("--symlink", target, path)
		} else {
			show(path)
		}
	}
	for _, p := range programs {
		for _, path := range append(p.needs, p.file) {
			show(path)
		}
		for _, link := range p.links() {
			add("--symlink", p.file, link)
		}
	}
	for _, folder := range wrapped {
		args = append(args, "--remount-ro", folder)
	}
	return args
}

// searchPath makes the programs the ones that their names find.
func searchPath(programs []program) string {
	var dirs []string
	for _, p := range programs {
		dir, name := filepath.Split(p.path)
		first := slices.IndexFunc(systemPath, func(system string) bool { return exists(filepath.Join(system, name)) })
		if dir = filepath.Clean(dir); !slices.Contains(systemPath, dir) {
			dirs = append([]string{dir}, dirs...)
		} else if first >= 0 && systemPath[first] != dir {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(append(dirs, systemPath...), ":")
}
