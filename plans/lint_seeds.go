package plans

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/seeds"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
)

// Only the start of a long seed list is checked. The plan command reads it all.
const (
	maxCheckedSeeds = 10_000 // in a plan
	maxCheckedBytes = 1 << 20
	maxSeedWarnings = 10 // for a step
)

// checkSeeds gives the hosts of an inject's seeds. For a plan that will not be run, it warns of those that are refused.
func (l *loader) checkSeeds(step *Node) (hosts []string) {
	list := l.seedsOf(step)
	if l.plan.isUntrusted() {
		l.chainOf(step.layers).markRejected(list)
	}
	warnings := 0
	for _, seed := range list {
		if host := urlkey.Host(seed.URL); seed.Problem == "" && host != "" && !l.outside[seed.At.File] {
			hosts = append(hosts, host)
		} else if seed.Problem != "" && l.plan.isUntrusted() && warnings < maxSeedWarnings {
			fix := "change the seed, or the rule"
			if !strings.Contains(seed.URL, "://") && !strings.ContainsAny(seed.URL, " @,;") {
				seed.Problem, fix = "it is not a whole URL", fmt.Sprintf("did you mean https://%s?", abbreviate(seed.URL))
			}
			l.warn(seed.At, "rejected-seed", "this seed will be left out: "+seed.Problem, fix)
			warnings++
		}
	}
	return slices.Compact(hosts)
}

// markRejected gives a Problem to each seed that the stock plugins reject. If they fail, that is for a run to report.
func (c *chain) markRejected(list []seeds.Seed) {
	if c.Chain == nil {
		return
	}
	urls := make([]string, len(list))
	for i, seed := range list {
		urls[i] = seed.URL
	}
	ctx, cancel := context.WithTimeout(context.Background(), untrustedEvalBudget)
	defer cancel()
	verdicts, _ := urlrules.Rules{Chain: c.Chain}.Decide(ctx, urls, urlrules.BothStages)
	for i, verdict := range verdicts {
		switch {
		case verdict.Accepted || list[i].Problem != "":
		case c.outside:
			list[i].Problem = "a filter rejects it"
		default:
			list[i].Problem = "it is rejected by " + verdict.By
		}
	}
}

func (l *loader) seedsOf(step *Node) (list []seeds.Seed) {
	urls, _ := step.with["urls"].([]any)
	for i, line := range urls {
		line, _ := line.(string)
		if seed, isSeed := seeds.Parse(line, step.places.Nearest("with.urls."+strconv.Itoa(i))); isSeed {
			list = append(list, seed)
		}
	}
	path, _ := step.with["file"].(string)
	files, _ := seeds.Files(path) // an error is for the run to report
	for _, path := range files {
		if settings.IsRegularFile(path) && l.seeds+len(list) < maxCheckedSeeds {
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
	l.outside[name] = !l.plan.mayQuote(path)
	content, _ := settings.ReadAtMost(path, maxCheckedBytes)
	_ = seeds.Read(bytes.NewReader(content), name, func(seed seeds.Seed) error {
		seed.At.Column, seed.At.Length = 1, len(seed.URL)
		list = append(list, seed)
		if len(list) > maxCheckedSeeds {
			return io.EOF
		}
		return nil
	})
	if len(content) == maxCheckedBytes && len(list) > 0 {
		list = list[:len(list)-1] // it may be cut short
	}
	return list
}

// shorten spells an absolute path as the plan's own was given.
func (p *Plan) shorten(path string) string {
	if relative, err := filepath.Rel(p.recipe.Dir, path); err == nil && !filepath.IsAbs(p.Path) && p.copies == "" {
		return relative
	}
	return path
}
