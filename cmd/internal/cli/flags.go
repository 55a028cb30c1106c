package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/version"
)

// Flags is a flag set whose flags may come before or after the arguments.
type Flags struct {
	*flag.FlagSet
	console *Console
	help    string
	version *bool
}

// NewFlags returns a command's flags, with -help and -version. help goes above the list of flags.
func NewFlags(console *Console, help string) *Flags {
	set := flag.NewFlagSet(console.Name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	return &Flags{FlagSet: set, console: console, help: help, version: set.Bool("version", false, "print the version")}
}

// List defines a flag that takes words, separated by commas or by repeating it.
func (f *Flags) List(target *[]string, name, usage string) {
	f.Func(name, usage, func(value string) error {
		if strings.Trim(value, ", ") == "" {
			return errors.New("it is empty")
		}
		for word := range strings.SplitSeq(value, ",") {
			if word = strings.TrimSpace(word); word != "" && !slices.Contains(*target, word) {
				*target = append(*target, word)
			}
		}
		return nil
	})
}

// Parse returns the arguments. After -help or -version its error is [flag.ErrHelp].
func (f *Flags) Parse(args []string) ([]string, error) {
	var words []string
	for len(args) > 0 {
		if err := f.FlagSet.Parse(args); err != nil {
			return nil, f.explain(err)
		}
		rest := f.Args()
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			words = append(words, rest...)
			break
		}
		words, args = append(words, rest[0]), rest[1:]
	}
	if *f.version {
		f.console.Printf("%s (fanseal) %s\n", f.Name(), version.String())
		return nil, flag.ErrHelp
	}
	return words, nil
}

func (f *Flags) explain(err error) error {
	if errors.Is(err, flag.ErrHelp) {
		f.console.Printf("%s\nFlags:\n", f.help)
		f.SetOutput(f.console.Out)
		f.PrintDefaults()
		return err
	}
	if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
		var names []string
		f.VisitAll(func(known *flag.Flag) { names = append(names, known.Name) })
		if nearest := input.Nearest(name, names); nearest != "" {
			return fmt.Errorf("there is no flag -%s; did you mean -%s?", name, nearest)
		}
		return f.Misuse("there is no flag -%s", name)
	}
	return f.Misuse("%v", err)
}

// Misuse returns an error about the command line.
func (f *Flags) Misuse(format string, args ...any) error {
	return fmt.Errorf("%s; see %s -help", fmt.Sprintf(format, args...), f.Name())
}

// Given reports whether a flag was on the command line. One written as -name=false counts as absent.
func (f *Flags) Given(name string) bool {
	given := false
	f.Visit(func(set *flag.Flag) {
		switchedOff := set.DefValue == "false" && set.Value.String() == "false"
		given = given || set.Name == name && !switchedOff
	})
	return given
}

// NotEmpty refuses an empty value for the named flags, so that an unset shell
// variable cannot quietly pick a default or switch a check off.
func (f *Flags) NotEmpty(names ...string) error {
	for _, name := range names {
		if f.Given(name) && f.Lookup(name).Value.String() == "" {
			return f.Misuse("-%s is empty", name)
		}
	}
	return nil
}

// A Mode is one thing that a command does.
type Mode struct {
	// Flag asks for the mode. It is empty for the default.
	Flag string
	// Takes lists the other flags that go with it.
	Takes []string
}

// ParseMode is [Flags.Parse] that also returns the flag of the first mode that
// was asked for. It refuses any flag that the mode would ignore.
func (f *Flags) ParseMode(args []string, modes []Mode) (name string, words []string, err error) {
	words, err = f.Parse(args)
	mode := modes[slices.IndexFunc(modes, func(m Mode) bool { return m.Flag == "" || f.Given(m.Flag) })]
	f.Visit(func(set *flag.Flag) {
		switch {
		case err != nil || !f.Given(set.Name) || set.Name == mode.Flag || slices.Contains(mode.Takes, set.Name):
		case mode.Flag != "":
			err = f.Misuse("-%s does not go with -%s", set.Name, mode.Flag)
		default:
			needs := modes[max(slices.IndexFunc(modes, func(m Mode) bool { return slices.Contains(m.Takes, set.Name) }), 0)]
			err = f.Misuse("-%s goes with -%s", set.Name, needs.Flag)
		}
	})
	return mode.Flag, words, err
}
