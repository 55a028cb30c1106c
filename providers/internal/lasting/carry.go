package lasting

import (
	"context"
	"path"
	"slices"
	"strings"
)

// maxCarryBytes bounds what goes from one sandbox to the next, through this process's memory.
const maxCarryBytes = 256 << 20

// carry returns the files and folders at the paths. It drops anything else that the sandbox sends.
func (m *machine) carry(ctx context.Context, names []string) ([]entry, error) {
	if len(names) == 0 {
		return nil, nil
	}
	paths := m.locateAll(names)
	entries, cut, err := m.read(ctx, m.owner().user, paths, readDeep, maxCarryBytes)
	if cut {
		return nil, refuse("the files to carry to the next sandbox are over the limit of %d MiB or %d files", maxCarryBytes>>20, maxEntries)
	}
	entries = within(paths, entries)
	for i, e := range entries {
		if e.kind == kindFolder && slices.Contains(paths, e.path) {
			entries[i].kind = kindEmptied
		}
	}
	return entries, err
}

func within(paths []string, entries []entry) []entry {
	return slices.DeleteFunc(entries, func(e entry) bool {
		return !e.isFile() && (e.kind != kindFolder || e.content != "") || path.Clean(e.path) != e.path ||
			!slices.ContainsFunc(paths, func(top string) bool { return e.path == top || strings.HasPrefix(e.path, top+"/") })
	})
}
