package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fanseal/fanseal/cmd/internal/cli"
)

//go:embed starter
var starter embed.FS

// writeStarter writes a working sweep into dir. It replaces no file.
func writeStarter(console *cli.Console, dir string) error {
	files, err := fs.Sub(starter, "starter")
	if err != nil {
		return err
	}
	sweep := filepath.Join(dir, "sweep.yaml")
	for _, path := range []string{sweep, filepath.Join(dir, "trial.js")} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and is left alone; name another folder", path)
		}
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	console.Printf("wrote %s and trial.js beside it\n  run it: %s\n", sweep, cli.CommandLine("enqueue", sweep))
	return nil
}
