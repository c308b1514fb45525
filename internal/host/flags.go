package host

import (
	"flag"
	"reflect"
	"strings"

	"github.com/spf13/pflag"
)

// startingFlags are the flags that packages have defined while they were initialized, with their values before any main.
type startingFlags struct {
	standard *flag.FlagSet
	posix    *pflag.FlagSet
	resets   []func()
}

// isTestFlag keeps the test binary's own flags from a program, which might take them as a sign that it is under test.
func isTestFlag(name string) bool {
	return strings.HasPrefix(name, "test.") || strings.HasPrefix(name, "ginkgo.")
}

func saveFlags() *startingFlags {
	s := &startingFlags{standard: flag.CommandLine, posix: pflag.CommandLine}
	s.standard.VisitAll(func(f *flag.Flag) { s.save(f.Name, f.Value) })
	s.posix.VisitAll(func(f *pflag.Flag) { s.save(f.Name, f.Value) })
	return s
}

// save copies a value's memory. Setting its default again would not do, since many values append.
func (s *startingFlags) save(name string, value flag.Value) {
	pointer := reflect.ValueOf(value)
	if isTestFlag(name) || pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return
	}
	text, saved := value.String(), reflect.New(pointer.Type().Elem()).Elem()
	saved.Set(pointer.Elem())
	list, isList := value.(pflag.SliceValue)
	var items []string
	if isList {
		items = list.GetSlice()
	}
	s.resets = append(s.resets, func() {
		if isList {
			_ = list.Replace(items) // They are its own.
		}
		if isList || value.String() != text {
			pointer.Elem().Set(saved)
		}
	})
}

// renew gives a program the flag sets that a new process would have. They panic where those would exit.
func (s *startingFlags) renew(program string) {
	s.restore()
	standard, posix := flag.NewFlagSet(program, flag.PanicOnError), pflag.NewFlagSet(program, pflag.PanicOnError)
	s.standard.VisitAll(func(f *flag.Flag) {
		if !isTestFlag(f.Name) {
			standard.Var(f.Value, f.Name, f.Usage)
		}
	})
	posix.SetNormalizeFunc(s.posix.GetNormalizeFunc())
	s.posix.VisitAll(func(f *pflag.Flag) {
		if own := *f; !isTestFlag(f.Name) {
			own.Changed = false
			posix.AddFlag(&own)
		}
	})
	flag.CommandLine, pflag.CommandLine = standard, posix
}

func (s *startingFlags) restore() {
	for _, reset := range s.resets {
		reset()
	}
	flag.CommandLine, pflag.CommandLine = s.standard, s.posix
}
