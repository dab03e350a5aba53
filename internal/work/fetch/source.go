package fetch

import (
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// StoredSource gives a row's markup with the headers that bear on its meaning, as the fetch had them.
func StoredSource(row *record.Page, markup []byte, agent string) parse.Source {
	return sourceOf(row, storedHeader(row), markup, agent)
}
