package browse

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// crawlOf stores a segment for each list of answers.
func crawlOf(t *testing.T, nights ...[]testcrawl.Answer) (*Crawl, []crawl.Segment) {
	built := testcrawl.New(t)
	built.FS = storage.Folder(filepath.Join(t.TempDir(), "main"))
	for _, answers := range nights {
		testcrawl.Crawl(t, built, answers...)
	}
	testcrawl.Commit(t, built)
	c := Open(t.Context(), "main", crawl.In(built.FS), NewRules(nil, nil))
	t.Cleanup(c.rules.Close)
	t.Cleanup(c.Close)
	return c, built.Segments
}

func TestFiltersAreReadAsPeopleTypeThem(t *testing.T) {
	var answers []testcrawl.Answer
	for title, url := range map[string]string{
		"plain": "https://example.org/About%20Us", "port": "http://example.org:8000/", "six": "http://[::1]:81/",
		"tea": "https://xn--e1afmkfd.xn--p1ai/%D0%A7%D0%B0%D0%B9", "road": "https://example.gr/%CE%BF%CE%B4%CE%BF%CF%82",
	} {
		answers = append(answers, testcrawl.Answer{URL: url, Body: "<title>" + title + "</title>"})
	}
	c, _ := crawlOf(t, answers)
	for filter, want := range map[Filter]string{
		{Host: "Example.ORG"}: "port plain", {Host: "https://example.org/x?y"}: "port plain", {Host: "example.org:8000"}: "port",
		{Host: "example.org:443"}: "plain", {Host: "example.org:1"}: "", {Host: "::1"}: "six", {Host: "[::1]:81"}: "six",
		{Host: "http://Пример.рф/"}: "tea", {Text: "about us"}: "plain", {Text: "чай"}: "tea", {Text: "чаи\u0306"}: "tea", {Text: "%d1%87"}: "tea",
		{Text: "пример.рф/ч"}: "tea", {Text: "ΟΔΟΣ"}: "road", {Where: `status in ["fetched"] && outcome != "" && host == "::1"`}: "six",
	} {
		filter.Limit = 10
		listing := assert.Must(c.URLs(t.Context(), filter))
		var titles []string
		for _, row := range listing.Rows {
			titles = append(titles, row.Title)
		}
		assert.Equal(t, []any{filter, want, len(titles)}, []any{filter, strings.Join(titles, " "), listing.Total})
	}
	for where, want := range map[string]string{
		`status == "Gone"`: `"Gone"`, `"ü" != url && "x" != status`: `"x"`, `outcome not in ["gone", "failed"]`: `"failed"`, `title != ""`: "title", `depth > nope`: "nope",
	} {
		_, err := c.URLs(t.Context(), Filter{Where: where, Limit: 1})
		mistake, _ := errors.AsType[ExpressionError](err)
		assert.Equal(t, []string{want, where}, []string{mistake.At, mistake.Before + mistake.At + mistake.After})
	}
	_, err := c.URLs(t.Context(), Filter{Host: "example.org:port", Limit: 1})
	assert.Equal(t, true, errors.As(err, new(InputError)))
}

func TestEveryPageOfAListKnowsItsPlaceAndTheTotal(t *testing.T) {
	c := manyFetched(t)
	for _, filter := range []Filter{{}, {Status: record.Fetched}, {Depth: new(0)}, {Text: "A.EXAMPLE"}} {
		filter.Limit, filter.Offset = 10, rowsForStatus-15
		for position := filter.Offset; position < rowsForStatus+10; position += 10 {
			listing := assert.Must(c.URLs(t.Context(), filter))
			assert.Equal(t, []any{position, numbered(position), manyURLs}, []any{listing.Position, listing.Rows[0].URL, listing.Total})
			filter.From, filter.Position, filter.Offset = listing.Next, position+10, 0
		}
	}
}
