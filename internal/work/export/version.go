package export

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/web/chunk"
)

// versionOf changes with what is exported for a page, but for its score and its time, which move in every run.
// It reads nothing from the packs.
func (p *plan) versionOf(page *item) string {
	switch {
	case !p.Changes && p.Format != Markdown: // it is written anew each time, so only its URLs are remembered
		return ""
	case IsArchive(p.Format):
		return shortDigest(fmt.Sprintf("%s %s %t", p.Format, page.Signature, page.Truncated))
	case p.Format == Markdown:
		return extractMark + shortDigest(fmt.Sprintf("%s %q %q %q %q %d", p.Format, page.Title, page.Description, page.Language, page.Extract.Fields, page.Extract.MarkdownSum))
	case p.Format == Chunks:
		return extractMark + shortDigest(fmt.Sprintf("%s %d %d %q %q %d %d", p.Format, chunk.Version, p.ChunkSize, page.Title, page.Extract.Fields, page.Extract.MarkdownSum, page.Extract.LayoutSum))
	case len(p.Columns) > 0:
		return p.versionOfColumns(page)
	}
	parsed := fmt.Sprintf("%s %s %t%q %q %q %d%q %q %q %t %d", p.Format, page.Signature, page.Truncated, page.Title, page.Language, page.Meta,
		page.TextSum, page.DuplicateOf, page.Metadata, page.Canonical, page.NoIndex, page.Links.Length)
	return shortDigest(parsed) + extractMark + shortDigest(fmt.Sprint(page.Extract.Fields, page.Extract.ContentSum))
}

// extractMark starts the part of a version that is about content and fields. A cursor of format 1 has no such part.
const extractMark = "+"

// isDelivered tells whether the receiver has what it would be sent now, apart from columns that were added since.
func (p *plan) isDelivered(last, now string, page *item) bool {
	switch {
	case last == now:
		return true
	case last == "" || strings.Contains(last, extractMark) || p.Format == Chunks:
		return false
	case p.Format == Markdown:
		return p.isInFolder(page)
	}
	return page.Extract.Fields == "" && strings.HasPrefix(now, last+extractMark)
}

// isInFolder tells whether a page's Markdown file is there as it would be written now.
func (p *plan) isInFolder(page *item) bool {
	out, isFolder := p.out.(*folder)
	if !isFolder {
		return false
	}
	markdown, packErr := p.markdowns.Read(page.Extract.Markdown)
	written, readErr := out.ReadFile(markdownPath(page.URL))
	var now bytes.Buffer
	return cmp.Or(packErr, readErr, p.writeDocument(&now, page, withLineBreak(markdown))) == nil && bytes.Equal(now.Bytes(), written)
}

func (p *plan) versionOfColumns(page *item) string {
	bare := (&loaded{item: *page}).row()
	bare.Text, bare.Content, bare.Markdown = fmt.Sprint(page.TextSum), fmt.Sprint(page.Extract.ContentSum), fmt.Sprint(page.Extract.MarkdownSum)
	bare.Links = []Link{{URL: fmt.Sprint(page.Signature, page.Links.Length)}}
	values := []any{p.Format}
	for _, c := range p.columns {
		if c.field != "" || c.name != "score" && c.name != "fetched" {
			values = append(values, c.name, c.of(bare))
		}
	}
	return shortDigest(text.JSON(values))
}

func shortDigest(parts string) string {
	sum := sha256.Sum256([]byte(parts))
	return fmt.Sprintf("%x", sum[:12])
}
