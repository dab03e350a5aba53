package cli

import (
	"context"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
)

type acceptCommand struct {
	crawlFlags
	Host []string `placeholder:"HOST" help:"A host whose held answers are true, with or without a port. It may be given several times."`
}

func (c *acceptCommand) Help() string {
	return "With --host, the next run believes that the site has lost its pages. Without it, the next run's index and export " +
		"may delete more than max_delete.\n\nExample:\n\n  crawlplan accept --host old.example.org"
}

func (c *acceptCommand) Run(ctx context.Context) error {
	opened, err := c.open(ctx)
	if err != nil {
		return err
	}
	var sites []string
	for _, host := range c.Host {
		found, err := opened.SitesOf(ctx, host)
		if err != nil {
			return usageError{err}
		}
		sites = append(sites, found...)
	}
	keys := sites
	if sites == nil {
		keys = []string{crawl.AcceptedDeletions}
	}
	err = opened.store.AsWriter(ctx, "accept", func(ctx context.Context) error { return opened.store.Accept(ctx, keys...) })
	if err != nil {
		return err
	}
	for _, site := range sites {
		fmt.Printf("the next run believes what %s answers\n", text.Escape(site))
	}
	if sites == nil {
		fmt.Println("the next run may delete more than max_delete")
	}
	return nil
}
