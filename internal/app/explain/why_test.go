package explain

import (
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/plugins"
)

func TestMain(m *testing.M) {
	plugins.ServeStockIfAsked()
	m.Run()
}

func TestWhyFollowsLinksAndRedirects(t *testing.T) {
	const site = "https://example.org/"
	snapshot := testcrawl.New(t)
	testcrawl.Crawl(t, snapshot,
		testcrawl.Answer{URL: site, Body: `<a href="old">Old</a> <a href="ad" rel=nofollow>Ad</a>`},
		testcrawl.Answer{URL: site + "gone", Outcome: outcomes.Gone},
		testcrawl.Answer{URL: site + "old", Outcome: outcomes.RedirPerm, Redirect: site + "gone"})
	snapshot.PagesVersion = "newer than the link table"
	host := plugins.NewHost(nil)
	defer host.Close()
	crawl := assert.Must(Open(t.Context(), snapshot, host, nil, "main"))

	for path, want := range map[string]string{"": record.Fetched, "old": outcomes.RedirPerm, "gone": outcomes.Gone, "ad": NoFollow, "other": NeverLinked} {
		assert.Equal(t, want, assert.Must(crawl.Why(t.Context(), site+path)).State)
	}
}
