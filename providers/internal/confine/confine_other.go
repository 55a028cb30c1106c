//go:build !linux

package confine

import "errors"

// Self applies nothing, and says so.
func Self() Lock {
	var lock Lock
	for _, mechanism := range []string{"landlock", "seccomp", "rlimit"} {
		lock.note(mechanism, errors.ErrUnsupported)
	}
	return lock
}

// LimitData is not supported.
func LimitData(int, int64) error { return errors.ErrUnsupported }
