//go:build !race

package child

const shadowFactor = 1
