//go:build live

package remote

const live = true
