package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/work/audit"

	"github.com/crawlplan/crawlplan/internal/app/explain"
)

type readlinksCommand struct {
	crawlFlags
	URL       string `xor:"what" required:"" placeholder:"URL" help:"The links and redirects that lead to this URL."`
	Broken    bool   `xor:"what" required:"" help:"Each link, anchor and asset that is known to be broken, with the reason."`
	Unchecked bool   `xor:"what" required:"" help:"Each link of which that is not known, with the reason."`
}

func (c *readlinksCommand) Help() string {
	return "Examples:\n\n  crawlplan readlinks --url https://example.org/about\n  crawlplan readlinks --broken"
}

func (c *readlinksCommand) Run(ctx context.Context) error {
	return c.explain(ctx, false, func(crawl *explain.Crawl) error {
		return printRows(c.URL, func(emit func(any) error) error {
			if c.Broken || c.Unchecked {
				return c.printFindings(ctx, crawl, emit)
			}
			return crawl.Inlinks(ctx, c.URL, func(link explain.Link) error { return emit(link) })
		})
	})
}

func (c *readlinksCommand) printFindings(ctx context.Context, crawl *explain.Crawl, emit func(any) error) error {
	result, err := crawl.Audit(ctx)
	if err != nil {
		return err
	}
	defer result.Close()
	kinds := []string{audit.Unchecked}
	if c.Broken {
		kinds = audit.Broken()
		if result.Futile != "" {
			warn(result.Headline())
		} else if count := result.Counts[audit.Unchecked]; count > 0 {
			fmt.Fprintf(os.Stderr, "%s could not be checked; readlinks --unchecked says why\n", text.Plural(count, "link"))
		}
	}
	return result.Each(ctx, kinds, func(finding *audit.Finding) error { return emit(finding) })
}
