package main

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/plain"
)

//go:embed starter
var starter embed.FS

// starterPrograms names the program in each language's folder.
var starterPrograms = map[string]string{"javascript": "trial.js", "python": "trial.py"}

func starterLanguages() []string { return slices.Sorted(maps.Keys(starterPrograms)) }

// writeStarter writes a working sweep into dir. It replaces no file.
func writeStarter(console *cli.Console, dir, language string) error {
	program, ok := starterPrograms[language]
	if !ok {
		return fmt.Errorf("there is no starter in %.40q; -language is %s", language, plain.List(starterLanguages(), "or"))
	}
	files, err := fs.Sub(starter, "starter/"+language)
	if err != nil {
		return err
	}
	sweep := filepath.Join(dir, "sweep.yaml")
	for _, path := range []string{sweep, filepath.Join(dir, program)} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and is left alone; name another folder", path)
		}
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	console.Printf("wrote %s and %s beside it\n  run it: %s\n", sweep, program, cli.CommandLine("enqueue", sweep))
	return nil
}
