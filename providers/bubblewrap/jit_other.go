//go:build !linux

package bubblewrap

import (
	"context"
	"fmt"
	"runtime"

	"github.com/fanseal/fanseal/providers"
)

func (j jit) open(context.Context, providers.Config) (providers.Room, error) {
	return nil, fmt.Errorf("the %s room needs Linux, and this is %s: use a docker room with fresh: program", j.name, runtime.GOOS)
}
