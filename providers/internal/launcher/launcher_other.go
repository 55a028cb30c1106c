//go:build !linux

package launcher

// ServeIfChild does nothing on this system.
func ServeIfChild() {}
