//go:build race

package child

// shadowFactor allows for the memory that the race detector maps beside the heap.
const shadowFactor = 4
