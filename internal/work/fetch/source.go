package fetch

import (
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// StoredSource gives a row's markup with the headers that bear on its meaning, as the fetch had them.
func StoredSource(row *record.Page, markup []byte, agent string) parse.Source {
	return sourceOf(row, storedHeader(row), markup, agent)
}

// RowOf makes the row that a fetch would store for a response under a URL, with no body and not yet parsed.
func RowOf(url string, response *fetcher.Response) *record.Page {
	var tag requestTag
	if url != response.URL {
		tag.Row = url
	}
	return rowOf(response, tag)
}
