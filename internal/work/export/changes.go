package export

import (
	"io"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const changesFile = "changes.jsonl"

// The ways in which a page or a chunk differs from its last delivery.
const (
	OpAdd    = "add"
	OpUpdate = "update"
	OpDelete = "delete"
)

type change struct {
	urlkey.Key
	Op string
	ID string // of a chunk
}

// applyChanges deletes the files of pages that have gone, and lists the changes if that was asked for.
func (e *exporter) applyChanges(changes *table.Cursor[change]) error {
	list := func(w io.Writer) error {
		return changes.Each(func(c *change) error {
			path, err := e.apply(c)
			if err != nil {
				return err
			}
			return text.WriteJSON(w, struct {
				URL  string `json:"url"`
				Op   string `json:"op"`
				ID   string `json:"id,omitempty"`
				Path string `json:"path"`
			}{credential.Strip(c.URL), c.Op, c.ID, path})
		})
	}
	if !e.Changes {
		return list(io.Discard)
	}
	return e.out.Replace(changesFile, list)
}

// apply gives the file that holds a page, or held it.
func (e *exporter) apply(c *change) (path string, err error) {
	switch {
	case e.Format == Markdown && c.Op == OpDelete:
		return markdownPath(c.URL), e.out.Remove(markdownPath(c.URL))
	case e.Format == Markdown:
		return markdownPath(c.URL), nil
	case c.Op == OpDelete:
		return "", nil
	}
	return e.file, nil
}
