//go:build !linux

package bubblewrap

import (
	"context"
	"fmt"
	"runtime"

	"github.com/fanseal/fanseal/providers"
)

// Open implements [providers.Opener]. It fails on any system but Linux.
func Open(context.Context, providers.Config) (providers.Room, error) {
	return nil, fmt.Errorf("bubblewrap needs Linux, and this is %s: use a docker room", runtime.GOOS)
}
