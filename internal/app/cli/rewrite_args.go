package cli

import (
	"regexp"
	"slices"
)

// excludedWord is a word or phrase of a query with a minus before it, which the parser would take for short flags.
var excludedWord = regexp.MustCompile(`^-[^-][^=]`)

// rewriteArgs rewrites Nutch's single-dash options and a search's -excluded words, which kong would read as short flags.
func rewriteArgs(args []string) []string {
	nutchOptions := map[string]map[string]string{
		"mergedb":   {"-filter": "--filter", "-normalize": "--normalize"},
		"mergesegs": {"-filter": "--filter", "-normalize": "--normalize", "-slice": "--slice", "-dir": "--dir"},
		"dat":       {"-initRound": "init", "-computeRound": "compute", "-completeRound": "complete"},
	}
	args = slices.Clone(args)
	command := ""
	for i, arg := range args {
		switch ours, ofNutch := nutchOptions[command][arg]; {
		case command == "" && (arg == "search" || nutchOptions[arg] != nil):
			command = arg
		case ofNutch:
			args[i] = ours
		case command == "search" && excludedWord.MatchString(arg):
			args[i] = " " + arg
		}
	}
	return args
}
