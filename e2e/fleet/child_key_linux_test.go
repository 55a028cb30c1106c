package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// childrenOf lists the /proc folders of a process's children.
func (s *site) childrenOf(pid int) (children []string) {
	s.TB.Helper()
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	s.must(err)
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			children = append(children, filepath.Dir(path))
		}
	}
	return children
}

// That a child with the lock can open no file at all is shown by the tests of providers/internal/confine.
func TestARoomsKeyIsOutOfItsEnginesReach(t *testing.T) {
	s := newSite(t)
	rooms, workers := []string{"quickjs", "goja", "wasm"}, map[string]int{}
	key := s.roomKey("lab.key")
	for _, room := range rooms {
		// The worker has the key in every way that a child could inherit.
		const start = `KEY="$(cat "$1")" exec worker -redis "$0" -room "$2" -concurrency 1 -key "$1" 9<"$1" <"$1"`
		worker := s.keep(s.workers.Start("/bin/sh", "-c", start, s.url, key, room))
		worker.Await("msg=countersigning")
		workers[room] = worker.Pid
	}
	for room, pid := range workers {
		children := s.childrenOf(pid)
		if len(children) == 0 {
			t.Errorf("the worker of %s has no child", room)
		}
		for _, child := range children {
			read := func(name string) string {
				text, err := os.ReadFile(filepath.Join(child, name))
				s.must(err)
				return string(text)
			}
			if given := read("environ") + read("cmdline"); strings.Contains(given, "KEY") || strings.Contains(given, "lab.key") {
				t.Errorf("the child of %s was given %q", room, given)
			}
			open, err := filepath.Glob(child + "/fd/*")
			if s.must(err); len(open) < 3 {
				t.Errorf("the child of %s shows only the open files %v", room, open)
			}
			for _, link := range open {
				if target, _ := os.Readlink(link); filepath.Base(target) == "lab.key" {
					t.Errorf("the child of %s has the key open, as %s", room, link)
				}
			}
			if !strings.Contains(read("status"), "Seccomp:\t2") {
				t.Errorf("the child of %s is not locked, so it could open the key's file", room)
			}
		}
	}
}
