package cli

import (
	"context"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/schema"
)

type importCommand struct {
	Dir string `arg:"" help:"A folder with crawldb and segments in it, a crawldb, a folder of segments, or a segment."`
	crawlFlags
}

func (c *importCommand) Help() string {
	return "It reads the binary files of Nutch 1.0 to 1.22, and changes none. Due times and signatures are kept, so the next run fetches only what is due.\n\n" +
		"Example:\n\n  crawlplan import ../nutch/crawl"
}

func (c *importCommand) Run(ctx context.Context) error {
	into, err := c.locate(ctx)
	if err != nil {
		return err
	}
	outputs, err := into.mergeByHand(ctx, "import", []string{storage.Absolute(c.Dir)}, schema.Values{})
	if err == nil {
		fmt.Printf("imported %s with %s; the db of %s has %s\n",
			text.Plural(outputs["segments"].(int), "segment"), text.Plural(outputs["rows"].(int), "row"), c.Crawl, text.Plural(outputs["urls"].(int), "URL"))
	}
	return err
}
