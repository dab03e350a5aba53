package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/crawlplan/crawlplan/internal/app/pagecheck"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/plugins"
)

type pageCommand struct {
	Source string `arg:"" name:"url-or-file" help:"A URL to fetch, or a saved page."`
	crawlFlags
	Stored      bool   `help:"Read the URL's page from the crawl, with no network."`
	URL         string `help:"The URL that a file was saved from, which decides the rules that apply."`
	ContentType string `placeholder:"TYPE" help:"The type that the site gives a saved page. By default it is told from the file."`
	Format      string `enum:"text,markdown,json" default:"text" help:"text, or what export writes: markdown or json."`
}

func (c *pageCommand) Help() string {
	return "It shows the rules that match, each field's value or why it is missing, and the content. It needs no plan.\n\n" +
		"Example:\n\n  crawlplan page https://example.org/item/kettle\n  crawlplan page samples/kettle.html --url https://example.org/item/kettle"
}

func (c *pageCommand) Run(ctx context.Context) error {
	switch isURL := pagecheck.IsURL(c.Source); {
	case c.Stored && !isURL:
		return usageError{fmt.Errorf("--stored takes an http or https URL, and %s is none", c.Source)}
	case c.URL != "" && isURL:
		return usageError{errors.New("--url says where a file was saved from, so it does not go with a URL")}
	case c.ContentType != "" && isURL:
		return usageError{errors.New("--content-type is for a saved page, since a site gives its own")}
	case c.URL != "" && !pagecheck.IsURL(c.URL):
		return usageError{errors.New("--url must be an http or https URL, such as https://example.org/")}
	}
	selected, err := c.resolve()
	if err != nil {
		return err
	}
	page, err := c.readPage(ctx, selected)
	if err != nil && selected.Plan != nil {
		return redacted(selected.Plan, err)
	}
	if err != nil {
		return err
	}
	return c.print(page)
}

func (c *pageCommand) readPage(ctx context.Context, selected selection) (page *pagecheck.Page, err error) {
	host := plugins.NewHost(nil)
	if selected.Plan != nil {
		host = pluginHost(selected.Plan)
	}
	defer host.Close()
	isURL := pagecheck.IsURL(c.Source)
	reader, err := pagecheck.NewReader(ctx, host, selected.Plan, selected.Crawl, isURL && !c.Stored)
	switch {
	case err != nil:
		return nil, err
	case !isURL:
		return reader.File(ctx, c.Source, c.URL, c.ContentType)
	case !c.Stored:
		return reader.Fetch(ctx, c.Source)
	}
	err = c.read(ctx, func(ctx context.Context, opened openCrawl) (err error) {
		page, err = reader.Stored(ctx, opened.Snapshot, c.Source)
		return err
	})
	return page, err
}

func (c *pageCommand) print(page *pagecheck.Page) error {
	if c.Format == "text" {
		_, err := fmt.Print(page.Report())
		return err
	}
	for _, remark := range page.Remarks() {
		fmt.Fprintln(os.Stderr, text.Escape(remark))
	}
	var exported strings.Builder
	if err := page.Export(&exported, map[string]string{"json": export.JSONLines, "markdown": export.Markdown}[c.Format]); err != nil {
		return err
	}
	out := exported.String()
	if term.IsTerminal(int(os.Stdout.Fd())) {
		out = text.EscapeLines(out)
	}
	_, err := fmt.Print(out)
	return err
}
