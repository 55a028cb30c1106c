package harbor

import (
	"io/fs"
	"os"
	"slices"

	"github.com/fanseal/fanseal/internal/input"
)

// Context packs a folder as a task's environment is packed, with a Dockerfile from anywhere, and without the excluded paths.
func Context(dockerfile, folder string, excluded []string) ([]byte, error) {
	recipe, err := input.ReadFile(dockerfile, dockerfile, maxTextBytes)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, input.FileError(folder, folder, err)
	}
	defer func() { _ = root.Close() }() // it is only read
	var omitted []fs.FileInfo
	for _, path := range excluded {
		if info, err := os.Lstat(path); err == nil {
			omitted = append(omitted, info)
		}
	}
	files, err := (&task{root: root}).readContext(".", omitted...)
	if err != nil {
		return nil, input.Place{File: folder}.Wrap(err)
	}
	files = slices.DeleteFunc(files, func(f file) bool { return f.name == "Dockerfile" })
	return archive(append(files, file{name: "Dockerfile", mode: plainMode, content: recipe}))
}
