package record

import (
	"iter"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/pack"
)

// Asset is a row of the asset table: a file that a stored page loads, directly or through a style sheet or redirect.
type Asset struct {
	urlkey.Key
	// Attempt is the answer that stands. Its outcome is empty until the asset has been asked for.
	Attempt
	// Last is a later answer that has not replaced it: a 304, a failure, or a loss that is held.
	Last         Attempt `parquet:"last_attempt"`
	Run          string  `parquet:"run,dict"` // the last that asked for it
	Due          bool    `parquet:"due"`      // the next run asks for it, whether or not it fetches the page
	Failures     int32   `parquet:"failures"` // runs in a row
	FailingSince int64   `parquet:"failing_since,timestamp(millisecond)"`

	Kind    string `parquet:"kind,dict"`
	Via     string `parquet:"via"`          // a page, style sheet or redirect that leads to it
	Refusal string `parquet:"refusal,dict"` // why the plan does not let it be fetched

	// Request is set only for what a script asked for with another method than GET.
	Request      AssetRequest `parquet:"request"`
	ContentType  string       `parquet:"content_type,dict"`
	ETag         string       `parquet:"etag"`
	LastModified string       `parquet:"last_modified"`
	Headers      string       `parquet:"headers"`
	Body         pack.Ref     `parquet:"body"`
	Loads        string       `parquet:"loads"` // what a style sheet imports or names, as EncodeLoads gives it
}

// AssetRequest is a request that is more than its URL.
type AssetRequest struct {
	Method      string `parquet:"method,dict"`
	ContentType string `parquet:"content_type,dict"`
	Body        string `parquet:"body"`
}

// Key gives the URL under which the answer to the request is stored. A fragment tells apart the requests to one URL.
func (r AssetRequest) Key(url string) string {
	if r.Method == "" {
		return url
	}
	return url + "#" + r.Method + "-" + Signature([]byte(r.Body))
}

// IsStored tells whether the crawl holds the asset's body.
func (a *Asset) IsStored() bool { return a.Outcome == outcomes.Success }

// Newest gives the last answer, whether or not it stands.
func (a *Asset) Newest() Attempt {
	if a.Last.Outcome != "" {
		return a.Last
	}
	return a.Attempt
}

// AssetList is a row of the table that says what each stored page loads. It spares reading unchanged pages again.
type AssetList struct {
	urlkey.Key
	Version int64  `parquet:"version"` // a digest of the fetch that it was read from
	Seen    int64  `parquet:"seen"`    // the time of the page's last answer for which its assets were made due
	Loads   string `parquet:"loads"`
	Omitted int32  `parquet:"omitted"` // past the limit for one page
}

// Load is a URL that a page or a style sheet loads, and what for.
type Load struct{ Kind, URL string }

// EncodeLoads gives a line for each: its kind, a space and its URL.
func EncodeLoads(loads []Load) string {
	var lines strings.Builder
	for _, load := range loads {
		lines.WriteString(load.Kind + " " + load.URL + "\n")
	}
	return lines.String()
}

// Loads yields what EncodeLoads was given.
func Loads(encoded string) iter.Seq[Load] {
	return func(yield func(Load) bool) {
		for line := range strings.Lines(encoded) {
			kind, url, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			if !yield(Load{kind, url}) {
				return
			}
		}
	}
}
