package export_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/export"
)

func TestChunkRows(t *testing.T) {
	const again = "<h2>Again</h2><p>Same"
	snapshot := crawled(t, at("a", `<title>Tea</title><nav>Menu</nav><h1>Tea</h1><p>Hot<h2 id="put(K, V)">Put</h2><p>In`+again+again),
		answer{URL: site + "b", ContentType: "text/plain", Body: "# plain"}, answer{URL: site + "logo", ContentType: "image/png", Body: "PNG"})
	options := export.Options{Format: export.Chunks, ChunkSize: 2000}
	result := write(t, snapshot, &options)
	lines := read(options.To, "chunks.jsonl")
	want := "a Tea [Tea] # Tea\n\nHot map[] a#put(K,%20V) Tea [Tea Put] ## Put\n\nIn map[] " +
		strings.Repeat("a Tea [Tea Again] ## Again\n\nSame map[] ", 2) + `b  [] \# plain map[]`
	if got := column(lines, "url", "title", "headings", "text", "fields"); got != want || result.Pages != 2 || result.Chunks != 5 {
		t.Errorf("got %q and %+v", got, result)
	}
	if ids := byID(lines); len(ids) != 5 {
		t.Errorf("the ids repeat:\n%s", lines)
	}
}

type object = map[string]any

func objects(lines string) (all []object) {
	for line := range strings.Lines(lines) {
		var next object
		assert.Must(0, json.Unmarshal([]byte(line), &next))
		all = append(all, next)
	}
	return all
}

func byID(lines string) map[any]object {
	rows := map[any]object{}
	for _, row := range objects(lines) {
		rows[row["id"]] = row
	}
	return rows
}

func stream(t *testing.T, snapshot *crawl.Snapshot, options *export.Options) string {
	t.Helper()
	write(t, snapshot, &export.Options{Format: export.JSONLines}) // brings the extracts up to date
	options.Rules = noFilters(t)
	var lines strings.Builder
	result, err := export.Stream(t.Context(), snapshot, *options, func(write func(io.Writer) error) error { return write(&lines) })
	assert.NoError(t, err)
	options.Last = result.Delivered
	return lines.String()
}

// manual is a page whose parts change one at a time.
type manual struct {
	title, fragment, footer int
	paragraphs              [30]int
}

func (m manual) html() string {
	page := fmt.Sprintf("<title>Title %d</title><h1>Manual</h1>", m.title)
	for i, version := range m.paragraphs {
		if i == 25 {
			page += fmt.Sprintf("<h2 id=f%d>End</h2>", m.fragment)
		}
		page += fmt.Sprintf("<p>Paragraph %d is in version %d.%s", i, version, strings.Repeat(" More.", version%9))
	}
	return page + fmt.Sprintf("<footer>Built at %d</footer>", m.footer)
}

func TestAFeedOfChunksKeepsACopyEqualToAWholeExport(t *testing.T) {
	random, snapshot := rand.New(rand.NewPCG(1, 2)), testcrawl.New(t)
	files := export.Options{Format: export.Chunks, ChunkSize: 300, Changes: true}
	program := files
	var pages [3]manual
	var stored [3]bool
	fromFiles, fromStream := map[any]object{}, map[any]object{}
	for night := range 24 {
		number, most := random.IntN(len(pages)), 0
		page, next := &pages[number], at(fmt.Sprint(number), "")
		switch night % 6 {
		case 0:
			page.title, most = night+1, 100
		case 1:
			page.fragment, most = night, 2
		case 2:
			page.footer = night
		case 3:
			next.Outcome = outcomes.Gone
		default:
			page.paragraphs[random.IntN(30)], most = night, 3
		}
		if !stored[number] {
			most = 100
		}
		next.Body, stored[number] = page.html(), next.Outcome == ""
		testcrawl.Crawl(t, snapshot, next)

		write(t, snapshot, &files)
		written := byID(read(files.To, "chunks.jsonl"))
		for _, change := range objects(read(files.To, "changes.jsonl")) {
			apply(t, fromFiles, change["op"], change["id"], written[change["id"]])
		}
		for _, row := range objects(stream(t, snapshot, &program)) {
			op := row["op"]
			delete(row, "op")
			apply(t, fromStream, op, row["id"], row)
		}
		whole := export.Options{Format: export.Chunks, ChunkSize: 300}
		write(t, snapshot, &whole)
		want := byID(read(whole.To, "chunks.jsonl"))
		if diff := cmp.Diff(want, fromFiles) + cmp.Diff(want, fromStream); diff != "" || len(written) > most {
			t.Fatalf("night %d wrote %d chunks: %s", night, len(written), diff)
		}
	}
}

func apply(t *testing.T, rows map[any]object, op, id any, row object) {
	if _, has := rows[id]; has == (op == "add") {
		t.Errorf("%s for %s, which the receiver has: %v", op, id, has)
	}
	rows[id] = row
	if op == "delete" {
		delete(rows, id)
	}
}

func TestAfterARepairAFeedDeletesEachPagesChunksByItsURL(t *testing.T) {
	snapshot := crawled(t, at("kept", "text"))
	bare := assert.Must(table.WriteEach(t.Context(), snapshot.FS, crawl.CursorFiles, func(add func(*urlkey.Key) error) error {
		return errors.Join(add(new(urlkey.Of(site+"gone"))), add(new(urlkey.Of(site+"kept"))))
	}))
	lines := stream(t, snapshot, &export.Options{Format: export.Chunks, Changes: true, Last: table.Table{bare}})
	if got := column(lines, "op", "url"); got != "delete gone delete kept add kept" || strings.Count(lines, `"id"`) != 1 {
		t.Errorf("got %s", lines)
	}
}

func TestStreamOfRows(t *testing.T) {
	snapshot := crawled(t, at("a", "1"), at("b", "2"), at("c", "3"))
	feed := export.Options{Format: export.JSONLines, Columns: []string{"url", "content"}, Changes: true}
	stream(t, snapshot, &feed)
	testcrawl.Crawl(t, snapshot, at("a", "edited"), ended("c", outcomes.Gone), at("d", "new"))

	refused := feed
	refused.Guard = func(int, crawl.Deletions) error { return io.ErrClosedPipe }
	_, err := export.Stream(t.Context(), snapshot, refused, func(func(io.Writer) error) error { return errors.New("the program was started") })
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}

	want := `{"op":"delete","url":"http://s.test/c"}
{"op":"update","url":"http://s.test/a","content":"edited"}
{"op":"add","url":"http://s.test/d","content":"new"}
`
	if got := stream(t, snapshot, &feed); got != want || stream(t, snapshot, &feed) != "" {
		t.Errorf("got %s", got)
	}
	feed.Changes = false
	if got := column(stream(t, snapshot, &feed), "op", "url"); got != "add a add b add d" {
		t.Errorf("without changes: %s", got)
	}
}
