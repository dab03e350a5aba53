package cli

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

type readsegCommand struct {
	crawlFlags
	Segments []string `arg:"" optional:"" name:"segment" help:"The segments. By default all that are live."`
	URL      string   `xor:"url" help:"Print only the rows of this URL."`
	List     bool     `xor:"url,body" help:"Print a line for each segment, and no rows."`
	Body     bool     `xor:"body" help:"Add the headers and the body, which is body_base64 if it is not UTF-8."`
}

func (c *readsegCommand) Help() string {
	return "Example:\n\n  crawlplan readseg --url https://example.org/ --body"
}

type segmentLine struct {
	Segment string      `json:"segment"`
	Stage   crawl.Stage `json:"stage"`
	Applied bool        `json:"applied"`
	URLs    int64       `json:"urls"`
	Bytes   int64       `json:"bytes"` // on disk, with the packs that it shares
}

func (c *readsegCommand) Run(ctx context.Context) error { return c.read(ctx, c.print) }

func (c *readsegCommand) print(ctx context.Context, opened openCrawl) error {
	segments, err := opened.Select(c.Segments, func(crawl.Segment) bool { return true })
	if err != nil {
		return err
	}
	keys, err := explain.KeysOf(ctx, opened.Snapshot, opened.shared.URLs, c.URL)
	if err != nil {
		return err
	}
	return printRows(c.URL, func(emit func(any) error) (err error) {
		for _, segment := range segments {
			if c.List {
				err = emit(segmentLine{segment.Name, segment.Stage, segment.Applied, segment.Rows.Rows(), segment.Size()})
			} else {
				err = c.printSegment(ctx, opened.Snapshot, segment, table.Query{Range: keys}, emit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *readsegCommand) printSegment(ctx context.Context, snapshot *crawl.Snapshot, segment crawl.Segment, query table.Query, emit func(any) error) error {
	if !segment.IsFetched() { // what an unfinished fetch has saved is shown too
		saved, err := snapshot.Progress(ctx, segment.Name)
		if err != nil {
			return err
		}
		segment.Add(saved)
	}
	return snapshot.EachFullPage(ctx, snapshot.MergedRows(ctx, segment.Rows, query), c.Body, func(page *record.FullPage) error {
		return emit(page.View(segment.Name))
	})
}
