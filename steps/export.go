package steps

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func exportStep() step {
	s := define[exportPages, exportOutputs](schema.Step{
		Name:    "export",
		Summary: "Write each URL's newest version as JSON lines, CSV, Parquet, WARC, WACZ, Markdown or chunks.",
		Doc: "Markdown gives a file for each page, with its main text. Chunks are its sections, sized for retrieval. The other formats give one file, such as `pages.jsonl`. " +
			"With `assets.store`, a WARC also holds the pages' assets and the redirects, and a WACZ packs that for replay. " +
			"Pages that today's filters reject, or its page rules skip, are left out. With `changes`, only what changed is written, and `changes.jsonl` lists it with the deletions. See [export](export.md).",
		Example: "- uses: export\n  with:\n    format: markdown\n    to: corpus\n    changes: retrieval\n",
		Role:    schema.ReadsContent,
		Access:  exportAccess,
		Check:   checkExport,
		Refine:  refineExport,
		Recap:   recapExport,
	}, refreshExtracts(), pass((*exportPages).split, (*exportPages).write, (*exportPages).commit))
	s.readOutcome = readValues(s.Outputs)
	return s
}

type exportSettings struct {
	Format string      `key:"format" enum:"jsonl,csv,parquet,warc,wacz,markdown,chunks" default:"jsonl" help:"The form of the files."`
	To     schema.Path `key:"to" required:"true" help:"A folder or an s3:// URL. One that ends in the format's extension is the file itself."`
	rowSettings
}

func (s exportSettings) options() export.Options {
	options := s.optionsFor(s.Format)
	options.To = string(s.To)
	return options
}

type exportOutputs struct {
	Pages   int `key:"pages" help:"Pages exported. With changes, only those that are new or changed."`
	Deleted int `key:"deleted" help:"Pages that the last export had and this one has not."`
	Chunks  int `key:"chunks" help:"Chunks written, in the format chunks."`
	Assets  int `key:"assets" help:"Assets written, in a WARC or WACZ."`
}

// lacksOutput tells the outputs that only other formats have.
func (s exportSettings) lacksOutput(key string) bool {
	return key == "chunks" && s.Format != export.Chunks || key == "assets" && !export.IsArchive(s.Format)
}

func refineExport(step schema.Step, with schema.Values) schema.Step {
	settings, _ := schema.Decode[exportSettings](with)
	step.Outputs = slices.DeleteFunc(slices.Clone(step.Outputs), func(output schema.Field) bool { return settings.lacksOutput(output.Key) })
	return step
}

// exportAccess counts the files as parts, so that two steps that share one must be ordered.
func exportAccess(with schema.Values) []schema.Access {
	settings, _ := schema.Decode[exportSettings](with)
	access := settings.access()
	if settings.To != "" {
		for _, target := range settings.options().Targets() {
			access.Writes = append(access.Writes, schema.Part("export to "+target))
		}
	}
	return []schema.Access{access}
}

func checkExport(with schema.Values) []schema.Problem {
	settings, _ := schema.Decode[exportSettings](with)
	if settings.Changes != "" && settings.options().NamesFile() {
		return []schema.Problem{{Field: []string{"to"}, Code: "bad-value",
			What: "with changes, to must be a folder: changes.jsonl is written beside the pages", Fix: "leave out the file's name"}}
	}
	if named := export.FormatNamed(string(settings.To)); named != "" && !settings.options().NamesFile() {
		return []schema.Problem{{Field: []string{"to"}, Code: "bad-value",
			What: fmt.Sprintf("to names a %s file, but the format is %s", named, settings.Format), Fix: "set format: " + named}}
	}
	return settings.checkFor(settings.Format)
}

type exportPages struct{ configured[exportSettings] }

func (e *exportPages) cursor() string {
	switch file := e.with.options().File(); {
	case e.with.Changes != "":
		return changesCursor + e.with.Changes
	case file != "":
		return fileCursor + file
	}
	return folderCursor + string(e.with.To)
}

func (e *exportPages) needsExtracts() bool {
	return !export.IsArchive(e.with.Format) || !e.pageRules.IsEmpty()
}

func (e *exportPages) split(ctx context.Context) ([]whole, error) {
	return []whole{{}}, e.bindAccepted(ctx, isDeletions)
}

func (e *exportPages) write(ctx context.Context, _ whole) (export.Result, error) {
	options := e.with.options()
	if err := e.with.complete(ctx, e.job, &options, e.cursor()); err != nil {
		return export.Result{}, err
	}
	if e.isForReplay() {
		rules, err := e.assetRules(ctx)
		if err != nil {
			return export.Result{}, err
		}
		options.Replay = &export.Replay{Rules: rules, Last: e.snapshot.Cursors[e.cursor()].Assets}
	}
	return export.Write(ctx, e.snapshot, options)
}

func (e *exportPages) isForReplay() bool {
	return e.with.Format == export.WACZ || e.with.Format == export.WARC && e.usesAssets()
}

func (e *exportPages) commit(ctx context.Context, results []export.Result) error {
	result := results[0]
	if result.Bodiless > 0 {
		e.note(runner.Note{Text: "left out of the WARC, since the crawl does not hold their bodies", Count: int(result.Bodiless), Warning: true, Latest: true})
	}
	if e.isForReplay() && result.Pages > 0 && e.snapshot.Assets.IsEmpty() {
		e.note(runner.Note{Text: "the archive has no styles, scripts or images, since the crawl was fetched without assets.store", Warning: true, Latest: true})
	}
	outputs := schema.Encode(exportOutputs{int(result.Pages), int(result.Deleted), int(result.Chunks), int(result.Assets)})
	maps.DeleteFunc(outputs, func(key string, _ any) bool { return e.with.lacksOutput(key) })
	return e.with.moveCursor(ctx, e.job, e.cursor(), result, outputs)
}
