package explain

import (
	"context"
	"errors"
	"io/fs"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/seeds"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// complete gives a scheme to a URL that was typed without one. It takes the scheme under which the crawl knows the
// URL, or else its site, or else under which the plan has a seed on that site.
func (c *Crawl) complete(ctx context.Context, text string) (string, error) {
	candidates := urlkey.Typed(text)
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	verdicts, err := c.rules.Decide(ctx, candidates, plugins.Normalize)
	if err != nil {
		return "", err
	}
	knowsURL := func(key urlkey.Key) (bool, error) {
		entry, err := c.snapshot.Entry(ctx, key.URL)
		return entry != nil, err
	}
	knowsSite := func(key urlkey.Key) (bool, error) {
		entries := c.snapshot.Entries(ctx, table.Query{Columns: table.KeysOnly()})
		defer entries.Close()
		first := entries.Seek(key.Site())
		return first != nil && first.Site() == key.Site(), entries.Err()
	}
	seedsSite := func(key urlkey.Key) (bool, error) {
		seed, err := c.findSeed(ctx, key.URL, func(seed string) bool { return urlkey.Of(seed).Site() == key.Site() })
		return seed != nil, err
	}
	for _, knows := range []func(urlkey.Key) (bool, error){knowsURL, knowsSite, seedsSite} {
		for i, verdict := range verdicts {
			known, err := knows(urlkey.Of(verdict.URL))
			if known || err != nil {
				return candidates[i], err
			}
		}
	}
	return candidates[0], nil
}

// findSeed gives the plan's first seed whose normalized URL matches, or nil. Of a long list it normalizes only the
// start, and the seeds on the host of near.
func (c *Crawl) findSeed(ctx context.Context, near string, matches func(url string) bool) (found *seeds.Seed, err error) {
	errFound, host, read := errors.New("found"), urlkey.Scope("host", near), 0
	err = table.Pipe(urlrules.BatchSize, func(add func(*seeds.Seed) error) error {
		return c.eachSeed(func(seed seeds.Seed) error {
			read++
			if seed.Problem != "" || read > urlrules.BatchSize && urlkey.Scope("host", seed.URL) != host {
				return nil
			}
			return add(&seed)
		})
	}, func(batch []seeds.Seed) error {
		urls := make([]string, len(batch))
		for i := range batch {
			urls[i] = batch[i].URL
		}
		verdicts, err := c.rules.Decide(ctx, urls, plugins.Normalize)
		for i, verdict := range verdicts {
			if matches(verdict.URL) {
				found = new(batch[i])
				return errFound
			}
		}
		return err
	})
	if found != nil {
		return found, nil
	}
	return nil, err
}

// eachSeed visits the seeds that are known before a run. A file that some earlier step will write has none yet.
func (c *Crawl) eachSeed(visit func(seeds.Seed) error) error {
	if c.plan == nil {
		return nil
	}
	for _, step := range c.plan.Root.Steps() {
		if step.Crawl != c.name || !step.Spec().Role.Has(schema.AddsSeeds) {
			continue
		}
		with, _ := c.plan.Known(step)
		own, _ := schema.Decode[struct {
			URLs []string    `key:"urls"`
			File schema.File `key:"file"`
		}](schema.Values{"urls": with["urls"], "file": with["file"]})
		list := seeds.List{URLs: own.URLs, Path: string(own.File), Places: map[string]schema.Position{"with.urls": step.At}}
		if err := list.Each(visit); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
