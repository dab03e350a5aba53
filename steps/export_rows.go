package steps

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

// pageChoice is the settings that choose which pages a step hands on.
type pageChoice struct {
	Where       schema.Filter `key:"where" format:"entry-and-page" help:"Export only URLs for which this expression holds. It sees what readdb prints, and the page's title, content_type, language and fields."`
	Changes     string        `key:"changes" help:"The name of a cursor: write only what changed since an export of that name last succeeded."`
	SkipNoIndex bool          `key:"skip_noindex" help:"Leave out the pages that ask not to be indexed."`
	deletionGuard
}

// rowSettings choose what is exported, whether to files or to a program.
type rowSettings struct {
	Columns   []string `key:"columns" format:"column" help:"The columns of JSON lines, CSV or Parquet, in order. fields.NAME is one field, and markdown is the content as Markdown."`
	ChunkSize int      `key:"chunk_size" min:"100" help:"The most characters in the text of a chunk. By default 2000."`
	pageChoice
}

const defaultChunkSize = 2000

// changesCursor starts the name of the cursor of a change feed.
const changesCursor = "export changes "

// An export without changes keeps a cursor too, named by one of these prefixes and its destination.
const (
	folderCursor = "export folder "
	fileCursor   = "export file "
)

// maxPlaceCursors, of each kind, keeps a plan that exports to a new place every night from gathering cursors for ever.
const maxPlaceCursors = 32

// cursor names that of the change feed, or is empty.
func (s pageChoice) cursor() string {
	if s.Changes == "" {
		return ""
	}
	return changesCursor + s.Changes
}

// access counts the cursor as a part, so that two steps that share it must be ordered.
func (s pageChoice) access() schema.Access {
	access := schema.Access{Reads: []schema.Part{schema.DB, schema.Scores, schema.Pages}}
	if s.Changes != "" {
		access.Writes = append(access.Writes, schema.Part(fmt.Sprintf("cursor %q", s.Changes)))
	}
	return access
}

func (s rowSettings) checkFor(format string) (problems []schema.Problem) {
	if s.ChunkSize != 0 && format != export.Chunks {
		problems = append(problems, schema.Problem{Field: []string{"chunk_size"}, Code: "conflicting-keys",
			What: "the format " + format + " has no chunks", Fix: "remove chunk_size, or set format: chunks"})
	}
	if len(s.Columns) > 0 && !slices.Contains([]string{export.JSONLines, export.CSV, export.Parquet}, format) {
		return append(problems, schema.Problem{Field: []string{"columns"}, Code: "conflicting-keys",
			What: "the format " + format + " has no columns", Fix: "remove columns, or export as jsonl, csv or parquet"})
	}
	for i, name := range s.Columns {
		at := []string{"columns", strconv.Itoa(i)}
		if !export.IsColumn(name) {
			problems = append(problems, schema.Problem{Field: at, Code: "bad-value", What: fmt.Sprintf("there is no column %q", name),
				Fix: text.Suggest(name, "columns", append(export.ColumnNames(), "fields.NAME"))})
		} else if slices.Index(s.Columns, name) < i {
			problems = append(problems, schema.Problem{Field: at, Code: "repeated-key", What: "the column " + name + " is listed twice", Fix: "remove one of the two"})
		}
	}
	return problems
}

func (s rowSettings) optionsFor(format string) export.Options {
	return export.Options{Format: format, Changes: s.Changes != "", Columns: s.Columns, ChunkSize: cmp.Or(s.ChunkSize, defaultChunkSize)}
}

// complete adds to the options what comes from the run and from the crawl.
func (s pageChoice) complete(ctx context.Context, j *job, options *export.Options, cursor string) (err error) {
	last := j.snapshot.Cursors[cursor]
	options.Counter, options.Last, options.Fields = j.counter, last.Rows, j.pageRules.Fields()
	options.Changes, options.SkipNoIndex = s.Changes != "", s.SkipNoIndex
	options.NewWhere = last.Where != "" && last.Where != s.whereDigest()
	if !last.Guessed {
		options.Guard = func(held int, deletions crawl.Deletions) error {
			return s.check(j, "export", held, deletions)
		}
	}
	if options.Rules, err = j.rules(ctx); err != nil {
		return err
	}
	options.Where, err = record.CompileWhere(s.Where, j.shared().Recrawl)
	return err
}

// whereDigest changes with the text of where, and with the values that it names.
func (s pageChoice) whereDigest() string {
	used := map[string]any{}
	for name, value := range s.Where.Names {
		members, _ := value.(map[string]any)
		for member, value := range members {
			if strings.Contains(s.Where.Source, name) && strings.Contains(s.Where.Source, member) {
				used[name+"."+member] = value
			}
		}
	}
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprint(s.Where.Source, used)))
}

// moveCursor ends a step whose rows have been delivered. The cursor is empty for a step that keeps none.
func (s pageChoice) moveCursor(ctx context.Context, j *job, cursor string, result export.Result, outputs any) error {
	if result.Unparsed > 0 {
		j.note(runner.Note{Text: "pages wait for a parse step before their text can be exported", Count: int(result.Unparsed), Warning: true, Latest: true})
	}
	last, known := j.snapshot.Cursors[cursor]
	if cursor == "" || !result.Moved && !last.Guessed && (!known || last.Where == s.whereDigest()) {
		return j.publishDerived(ctx, outputs)
	}
	return j.publish(ctx, outputs, func(m *crawl.Manifest) {
		// The state is the commit's number, as text of one width, which orders cursors by age.
		m.SetCursor(cursor, crawl.Cursor{Rows: result.Delivered, Assets: result.DeliveredAssets, State: fmt.Appendf(nil, `"%012d"`, m.Number+1), Where: s.whereDigest()})
		forgetOldCursors(m.Cursors, folderCursor)
		forgetOldCursors(m.Cursors, fileCursor)
	})
}

func forgetOldCursors(cursors map[string]crawl.Cursor, prefix string) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(cursors)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.SortFunc(names, func(a, b string) int { return slices.Compare(cursors[b].State, cursors[a].State) })
	for _, name := range names[min(len(names), maxPlaceCursors):] {
		delete(cursors, name)
	}
}
