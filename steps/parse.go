package steps

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func parseStep() step {
	return define[parseJob, parseOutputs](schema.Step{
		Name:    "parse",
		Summary: "Find the title, text and links of stored bodies.",
		Doc: "It takes the segments that were fetched with `parse: false`, and uses no network. With `again` it takes every fetched segment, " +
			"which brings old pages up to a newer parser. The next `updatedb` then goes over the links that it found.",
		Example: "- uses: parse\n  with:\n    again: true\n",
		Access:  uses(nil, []schema.Part{schema.Pages, schema.Layout}),
	}, pass((*parseJob).split, (*parseJob).parseRange, (*parseJob).commit))
}

type parseSettings struct {
	Again    bool     `key:"again" help:"Parse segments that have been parsed, too."`
	Segments []string `key:"segments" help:"Parse only these segments."`
}

type parseOutputs struct {
	Pages  int `json:"pages" key:"pages" help:"Bodies read."`
	Errors int `json:"errors" key:"errors" help:"Those that could not be parsed, or only up to a limit."`
}

type parseJob struct{ configured[parseSettings] }

type parseTask struct {
	Segment string
	Keys    urlkey.Range
}

type parseResult struct {
	Segment  string
	Stored   crawl.Stored
	Pages    int
	Unparsed reasons.Counts
	Unread   reasons.Counts // by media type
}

func (p *parseJob) split(ctx context.Context) (tasks []parseTask, err error) {
	segments, err := p.snapshot.Select(p.with.Segments, func(s crawl.Segment) bool {
		return s.Stage == crawl.Fetched || s.Stage == crawl.Parsed && p.with.Again
	})
	for _, segment := range segments {
		ranges, err := p.ranges(ctx, segment.Rows)
		if err != nil {
			return nil, err
		}
		for _, keys := range ranges {
			tasks = append(tasks, parseTask{segment.Name, keys})
		}
	}
	if err == nil && len(tasks) == 0 {
		err = p.finish(parseOutputs{})
	}
	return tasks, err
}

func (p *parseJob) parseRange(ctx context.Context, task parseTask) (parseResult, error) {
	result, segment := parseResult{Segment: task.Segment}, p.snapshot.Segment(task.Segment)
	bodies, content, rows := p.snapshot.Packs(ctx), crawl.NewContentWriter(ctx, p.snapshot.FS), table.NewSorter[record.Page](ctx, nil)
	defer bodies.Close()
	defer content.Discard()
	defer rows.Close()
	count := p.counter("parsing", 0)
	stored := p.snapshot.MergedRows(ctx, segment.Rows, table.Query{Range: task.Keys})
	err := crawl.InPackOrder(ctx, stored, func(row *record.Page) pack.Ref { return row.Body }, func(row *record.Page) error {
		// An imported page may have a text and no body.
		count()
		if row.IsStored() && (row.Body.Pack != "" || !row.Parsed) {
			err := memory.Pages.Do(ctx, fetcher.BodyCopies*int64(row.Markup().Length), func() error {
				body, err := bodies.Read(row.Markup())
				if err != nil {
					return err
				}
				return fetch.ParseStored(ctx, content, row, body, p.shared().Agent.Name)
			})
			if err != nil {
				return err
			}
			result.Pages++
			if row.UnreadType != "" {
				result.Unread.Add(row.UnreadType, row.URL)
			} else if row.ParseNote != "" {
				result.Unparsed.Add(row.ParseNote, row.URL)
			}
		}
		return rows.Add(row)
	})
	if err != nil {
		return result, err
	}
	packs, err := content.Finish()
	if err == nil {
		result.Stored, err = crawl.WriteRows(ctx, p.snapshot.FS, rows.Sorted(), append(packs, segment.Packs...), 0)
	}
	return result, err
}

func (p *parseJob) commit(ctx context.Context, results []parseResult) error {
	var outputs parseOutputs
	var unparsed, unread reasons.Counts
	stored := map[string]crawl.Stored{}
	for _, result := range results {
		files := stored[result.Segment]
		files.Add(result.Stored)
		stored[result.Segment] = files
		outputs.Pages += result.Pages
		unparsed.Merge(result.Unparsed)
		unread.Merge(result.Unread)
	}
	outputs.Errors = unparsed.Total()
	p.noteEach(unparsed, runner.Note{Text: "not parsed in full: "})
	p.noteUnread(ctx, unread)
	return p.publish(ctx, outputs, func(m *crawl.Manifest) {
		for name, files := range stored {
			segment := m.Segment(name)
			segment.Stage, segment.Stored = crawl.Parsed, files
			if segment.Applied {
				m.RevisitLinks()
			}
			m.PagesChangedIn(name)
		}
	})
}

// noteUnread notes the media types that no parser reads, and names the page plugin that asks for one.
func (j *job) noteUnread(ctx context.Context, unread reasons.Counts) {
	for _, line := range unread.Lines() {
		text := "stored, but of a type that cannot be read: "
		for _, written := range j.shared().Pages.Plugins {
			plugin, err := j.engine.plugins.PagePlugin(ctx, written)
			if err == nil && plugin.WantsBody(line.Reason) { // the step that needs the plugin reports its failure
				text = "stored for the page plugin " + plugin.Name() + " to read: "
				break
			}
		}
		j.note(runner.Note{Text: text + line.Reason, Count: line.Count, Example: line.Example})
	}
}
