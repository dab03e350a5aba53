package fetch

import (
	"fmt"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
)

func TestATallyNamesTheHostsThatFailOrStall(t *testing.T) {
	var tally Tally
	tally.addRow(&record.Page{Key: urlkey.Of("http://me:pw@down.test:81/a"), Attempt: record.Attempt{Outcome: outcomes.Retry, Reason: "503"}})
	for _, request := range []fetcher.Observation{
		{URL: "http://mended.test/", Failure: "503"}, {URL: "http://mended.test/"},
		{URL: "http://retried.test/", Failure: "timeout", Duration: time.Second},
		{URL: "http://silent.test/", CutOff: true, Duration: 3 * time.Second},
		{URL: "http://slow.test/", Duration: 4 * time.Second}, {URL: "http://slow.test/", CutOff: true, Duration: 3 * time.Second},
		{URL: "http://quick.test/", CutOff: true, Duration: time.Millisecond},
	} {
		tally.Observe(request)
	}
	for n := range 2 * hostsTallied {
		tally.addRow(&record.Page{Key: urlkey.Of(fmt.Sprintf("http://%d.test/", n)), Attempt: record.Attempt{Outcome: outcomes.NotModified}})
	}
	progress := journal.Progress{Figures: map[string]int64{}}
	tally.AddTo(&progress)
	var failing []string
	for _, host := range journal.FailingHosts(progress.Hosts) {
		failing = append(failing, host.Name+": "+host.Reason)
	}
	assert.Equal(t, []string{"down.test:81: 503", "retried.test: timeout", "silent.test: no answer after 3s, when the fetch was stopped"}, failing)
	assert.Equal(t, journal.Counts{NotModified: 2 * hostsTallied, Errors: 1}, journal.CountsOf(progress.Figures, ""))
	assert.Equal(t, "slow.test", journal.SlowHosts(progress.Hosts, 1)[0].Name)
}
