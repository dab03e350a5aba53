package main

import (
	"slices"
)

// nutchSpellings turns Nutch's options, which have one dash, into ours.
func nutchSpellings(args []string) []string {
	spellings := map[string]map[string]string{
		"mergedb":   {"-filter": "--filter", "-normalize": "--normalize"},
		"mergesegs": {"-filter": "--filter", "-normalize": "--normalize", "-slice": "--slice", "-dir": "--dir"},
		"dat":       {"-initRound": "init", "-computeRound": "compute", "-completeRound": "complete"},
	}
	args = slices.Clone(args)
	var ofCommand map[string]string
	for i, arg := range args {
		if ofCommand == nil {
			ofCommand = spellings[arg]
		} else if ours, ok := ofCommand[arg]; ok {
			args[i] = ours
		}
	}
	return args
}
