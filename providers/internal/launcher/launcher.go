// Package launcher is process 1 of a sandbox that nothing can enter from outside. It is this
// program, started again, and it starts each command that it is sent, on the streams sent with it.
//
// It has no more rights than those commands. They can neither kill nor trace it.
package launcher
