package plans

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/seeds"
	"github.com/crawlplan/crawlplan/internal/urlkey"
)

// A plan is loaded by every command, so only the start of a long seed list is checked. The plan command reads it all.
const (
	maxCheckedSeeds = 10_000 // in a plan
	maxCheckedBytes = 1 << 20
	maxSeedWarnings = 10 // for a step
)

// checkSeeds warns of the seeds that an inject will refuse, and gives the hosts of the others.
func (l *loader) checkSeeds(step *Node) (hosts []string) {
	list := l.seedsOf(step)
	urls := make([]string, len(list))
	for i, seed := range list {
		urls[i] = seed.URL
	}
	chain := l.chainOf(step.layers)
	refusals := make([]string, len(list))
	if chain.Chain != nil {
		verdicts, _ := frontier.Rules{Chain: chain.Chain}.Decide(context.Background(), urls, frontier.BothStages) // a run reports a failure
		for i, verdict := range verdicts {
			if !verdict.Accepted && chain.outside {
				refusals[i] = "a filter rejects it"
			} else if !verdict.Accepted {
				refusals[i] = "it is rejected by " + verdict.By
			}
		}
	}
	warnings := 0
	for i, seed := range list {
		host := urlkey.Host(seed.URL)
		switch {
		case seed.Problem == "" && refusals[i] == "":
			if host != "" && !l.outside[seed.At.File] {
				hosts = append(hosts, host)
			}
			continue
		case warnings == maxSeedWarnings:
			continue
		case seed.Problem != "":
			l.warn(seed.At, "rejected-seed", "this seed will be left out: "+seed.Problem, "mend the line")
		case !strings.Contains(seed.URL, "://"):
			l.warn(seed.At, "rejected-seed", "this seed will be left out: it is not a whole URL", fmt.Sprintf("did you mean https://%s?", clip(seed.URL)))
		default:
			l.warn(seed.At, "rejected-seed", "this seed will be left out: "+refusals[i], "change the seed or the rule")
		}
		warnings++
	}
	return slices.Compact(hosts)
}

func (l *loader) seedsOf(step *Node) (list []seeds.Seed) {
	urls, _ := step.with["urls"].([]any)
	for i, line := range urls {
		line, _ := line.(string)
		if seed, isSeed := seeds.Parse(line, step.places.nearest("with.urls."+strconv.Itoa(i))); isSeed {
			list = append(list, seed)
		}
	}
	path, _ := step.with["file"].(string)
	for _, path := range seedFiles(path) {
		if l.seeds+len(list) < maxCheckedSeeds {
			list = append(list, l.readSeeds(path)...)
		}
	}
	list = list[:min(len(list), maxCheckedSeeds-l.seeds)]
	l.seeds += len(list)
	return list
}

// readSeeds reads the start of a file. One that cannot be read is for the run to report.
func (l *loader) readSeeds(path string) (list []seeds.Seed) {
	name := l.plan.shorten(path)
	l.outside[name] = !l.plan.inside(path)
	content, _ := readAtMost(path, maxCheckedBytes)
	_ = seeds.Read(bytes.NewReader(content), name, func(seed seeds.Seed) error {
		seed.At.Column, seed.At.Length = 1, len(seed.URL)
		if list = append(list, seed); len(list) > maxCheckedSeeds {
			return io.EOF
		}
		return nil
	})
	if len(content) == maxCheckedBytes && len(list) > 0 {
		list = list[:len(list)-1] // it may be cut short
	}
	return list
}

// seedFiles gives the plain files that seeds.ReadPath would read.
func seedFiles(path string) (files []string) {
	if exists(path) {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && exists(file) {
			files = append(files, file)
		}
	}
	return files
}

// shorten spells an absolute path as the plan's own was given.
func (p *Plan) shorten(path string) string {
	if relative, err := filepath.Rel(p.recipe.Dir, path); err == nil && !filepath.IsAbs(p.Path) && p.copies == "" {
		return relative
	}
	return path
}
