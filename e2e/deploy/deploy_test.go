//go:build linux

// Package deploy_test runs the files of deploy/ as they are shipped.
package deploy_test

import (
	"path/filepath"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func shipped(name string) string { return filepath.Join(clitest.Root(), "deploy", name) }
