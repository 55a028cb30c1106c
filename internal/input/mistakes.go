package input

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// mostMistakes is how many mistakes one error lists.
const mostMistakes = 20

// A listError is several mistakes, in the order found.
type listError []error

// Join is [errors.Join] for mistakes in files. Its error has a line for each, in
// the order of the files' lines, and holds only so many.
func Join(first error, more ...error) error {
	for _, err := range more {
		if first == nil || err == nil {
			first = cmp.Or(first, err)
			continue
		}
		all := slices.Clone(split(first))
		for _, next := range split(err) {
			// An alias repeats its anchor's mistakes.
			if len(all) <= mostMistakes && !slices.ContainsFunc(all, func(old error) bool { return old.Error() == next.Error() }) {
				all = append(all, next)
			}
		}
		first = all
	}
	return first
}

// Visit calls read for each item and joins the errors. It stops when no more would be shown.
func Visit[T any](items []T, read func(int, T) error) (all error) {
	for i, failed := 0, 0; i < len(items) && failed <= mostMistakes; i++ {
		if err := read(i, items[i]); err != nil {
			all, failed = Join(all, err), failed+1
		}
	}
	return all
}

// First returns the first mistake that was found.
func First(err error) error { return split(err)[0] }

func split(err error) listError {
	if all, ok := errors.AsType[listError](err); ok {
		return all
	}
	return listError{err}
}

func (m listError) Unwrap() []error { return m }

func (m listError) Error() string {
	placeOf := func(err error) Place {
		if placed, ok := errors.AsType[*placedError](err); ok {
			return placed.place
		}
		return Place{}
	}
	firstOf := func(file string) int {
		return slices.IndexFunc(m, func(err error) bool { return placeOf(err).File == file })
	}
	var lines []string
	for _, err := range slices.SortedStableFunc(slices.Values(m[:min(len(m), mostMistakes)]), func(a, b error) int {
		x, y := placeOf(a), placeOf(b)
		return cmp.Or(firstOf(x.File)-firstOf(y.File), x.Line-y.Line)
	}) {
		lines = append(lines, err.Error())
	}
	if len(m) > mostMistakes {
		lines = append(lines, "more mistakes are left out")
	}
	return strings.Join(lines, "\n")
}
