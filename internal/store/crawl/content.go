package crawl

import (
	"context"
	"errors"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// maxScratchBytes is the largest buffer that is kept for the next page.
const maxScratchBytes = 1 << 20

// ContentWriter puts pages' bodies, texts and links in new packs, from any number of goroutines.
type ContentWriter struct {
	bodies, texts, links *pack.Writer
	scratch              sync.Pool
}

// NewContentWriter starts the packs. Defer its Discard.
func NewContentWriter(ctx context.Context, fs storage.FS) *ContentWriter {
	return &ContentWriter{
		bodies:  pack.NewWriter(ctx, fs, "packs/*.bodies.zst"),
		texts:   pack.NewWriter(ctx, fs, "packs/*.texts.zst"),
		links:   pack.NewWriter(ctx, fs, "packs/*.links.zst"),
		scratch: sync.Pool{New: func() any { return new([]byte) }},
	}
}

// writers is in the order of Page.Refs. A DOM lies beside its body.
func (w *ContentWriter) writers() [4]*pack.Writer {
	return [4]*pack.Writer{w.bodies, w.texts, w.links, w.bodies}
}

// SetBody stores a row's body.
func (w *ContentWriter) SetBody(row *record.Page, body []byte) (err error) {
	row.Body, err = pack.Add(w.bodies, body)
	return err
}

// SetDOM stores a rendered row's DOM.
func (w *ContentWriter) SetDOM(row *record.Page, dom []byte) (err error) {
	row.DOM, err = pack.Add(w.bodies, dom)
	return err
}

// SetDocument stores what parsing found, and marks the row as parsed.
func (w *ContentWriter) SetDocument(row *record.Page, doc *document.Document) error {
	encoded := w.scratch.Get().(*[]byte)

	*encoded = record.AppendLinks((*encoded)[:0], doc.Links)
	links, linksErr := pack.Add(w.links, *encoded)
	if cap(*encoded) <= maxScratchBytes {
		w.scratch.Put(encoded)
	}
	text, textErr := pack.Add(w.texts, doc.Text)
	row.Parse = ParseOf(doc)
	row.Text, row.Links = text, links
	return errors.Join(linksErr, textErr)
}

// ParseOf gives what a row keeps of a document, less its text and links, which lie in packs.
func ParseOf(doc *document.Document) record.Parse {
	meta := make(map[string]string, len(doc.Meta))
	for name, content := range doc.Meta {
		meta[name] = credential.StripAll(content)
	}
	return record.Parse{
		Parsed: true, ParseNote: doc.Limit, Title: doc.Title, Language: doc.Language, Canonical: doc.Canonical,
		Meta: record.EncodeMap(meta), NoIndex: doc.NoIndex, Scripts: doc.Scripts, TextSum: int64(xxh3.HashString(doc.Text)),
	}
}

// Finish seals the packs that hold anything.
func (w *ContentWriter) Finish() ([]pack.File, error) {
	var files []pack.File
	for _, writer := range []*pack.Writer{w.bodies, w.texts, w.links} {
		finished, err := writer.Finish()
		if err != nil {
			return nil, err
		}
		files = append(files, finished...)
	}
	return files, nil
}

// Discard drops the packs that were not finished.
func (w *ContentWriter) Discard() {
	for _, writer := range []*pack.Writer{w.bodies, w.texts, w.links} {
		writer.Discard()
	}
}
