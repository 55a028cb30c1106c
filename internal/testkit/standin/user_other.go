//go:build !linux

package standin

import "os/exec"

// There is no bubblewrap here, so New skips the test before these are reached.

func giveToGuest(string) error { return nil }

func confine(*exec.Cmd) {}
