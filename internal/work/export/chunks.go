package export

import (
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/url"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/chunk"
)

type chunkRow struct {
	ID       string         `json:"id"`
	URL      string         `json:"url"`
	Title    string         `json:"title"`
	Headings []string       `json:"headings"`
	Text     string         `json:"text"`
	Fields   map[string]any `json:"fields"`
}

func (p *loaded) outline() (document.Outline, error) {
	outline, err := document.DecodeOutline([]byte(p.OutlineValue))
	if err != nil {
		return nil, fmt.Errorf("the outline of %s: %w", credential.Strip(p.URL), err)
	}
	return outline, nil
}

func (p *loaded) chunks(size int) ([]chunkRow, error) {
	outline, err := p.outline()
	if err != nil {
		return nil, err
	}
	var rows []chunkRow
	page, copies := p.row(), map[[sha256.Size]byte]int{}
	for _, c := range chunk.Split(page.Markdown, outline, size) {
		address := page.URL
		if c.Fragment != "" && !strings.Contains(address, "#") { // an app's route leaves no room for a fragment
			address += (&url.URL{Fragment: c.Fragment}).String()
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", p.URL, c.Headings, c.Text))
		id := sha256.Sum256(fmt.Appendf(sum[:], "%d", copies[sum]))
		copies[sum]++
		rows = append(rows, chunkRow{fmt.Sprintf("%x", id[:16]), address, page.Title, c.Headings, c.Text, page.Fields})
	}
	return rows, nil
}

// feedsChunks tells whether changes are listed for each chunk, and not for each page.
func (o Options) feedsChunks() bool { return o.Format == Chunks && o.Changes }

// unknownChunks stands for those of a page whose row in the cursor was lost. It is one chunk with no id, so that the
// receiver is told to delete whatever it has of the page.
const unknownChunks = " \n"

func (r *cursorRow) deliveredChunks() string {
	if r.Version == "" {
		return unknownChunks
	}
	return r.Chunks
}

// eachChunk yields the ids and digests in a cursorRow's Chunks.
func eachChunk(list string) iter.Seq2[string, string] {
	return func(yield func(id, digest string) bool) {
		for line := range strings.Lines(list) {
			id, digest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			if !yield(id, digest) {
				return
			}
		}
	}
}

func (p *plan) writeChunks(pages *table.Cursor[item]) error {
	return p.out.Replace(p.file, func(w io.Writer) error {
		return p.eachChangedChunk(pages, func(c *change, row *chunkRow) error {
			if p.Changes {
				if err := p.changes.Add(c); err != nil || row == nil {
					return err
				}
			}
			return text.WriteJSON(w, row)
		})
	})
}

// eachChangedChunk splits the pages, and completes the cursor. A deletion has no row.
func (p *plan) eachChangedChunk(pages *table.Cursor[item], visit func(*change, *chunkRow) error) error {
	delivered := table.NewWriter[cursorRow](p.ctx, p.crawl.FS, crawl.CursorFiles)
	defer delivered.Discard()
	p.Pages = 0
	err := p.eachLoaded(pages, []string{"markdown", "outline"}, func(page *loaded) error {
		before := p.Chunks
		list, err := p.compareChunks(page, visit)
		if p.Chunks > before {
			p.Pages++
		}
		if err != nil || !p.Changes {
			return err
		}
		return delivered.Add(&cursorRow{Key: page.Key, Version: p.versionOf(&page.item), Chunks: list})
	})
	if err != nil || delivered.Rows() == 0 {
		return err
	}
	run, err := delivered.Finish()
	p.Delivered = append(p.Delivered, run)
	return err
}

// compareChunks visits a page's chunks that went, and then those that are new. It gives the list for the cursor.
func (p *plan) compareChunks(page *loaded, visit func(*change, *chunkRow) error) (string, error) {
	rows, err := page.chunks(p.ChunkSize)
	if err != nil {
		return "", err
	}
	if !p.Changes {
		page.LastChunks = ""
	}
	remains := map[string]bool{}
	for _, row := range rows {
		remains[row.ID] = true
	}
	for id := range eachChunk(page.LastChunks) {
		if !remains[id] {
			if err := visit(&change{page.Key, OpDelete, id}, nil); err != nil {
				return "", err
			}
		}
	}
	var list strings.Builder
	last := maps.Collect(eachChunk(page.LastChunks))
	for _, row := range rows {
		digest := fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%q %q %s", row.URL, row.Title, page.Extract.Fields)))
		list.WriteString(row.ID + " " + digest + "\n")
		if last[row.ID] == digest {
			continue
		}
		op := OpAdd
		if last[row.ID] != "" {
			op = OpUpdate
		}
		p.Chunks++
		if err := visit(&change{page.Key, op, row.ID}, &row); err != nil {
			return "", err
		}
	}
	return list.String(), nil
}
