package journal

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/schema"
)

var fetchCatalog = schema.Catalog{Steps: []schema.Step{{Name: "fetch", Role: schema.FetchesLists}}}

func at(second int) time.Time { return time.Unix(int64(1e9+second), 0).UTC() }

func fetchProgress(pages, saved int64, hosts ...Host) Progress {
	figures := Counts{Pages: pages}.Figures("")
	maps.Copy(figures, Counts{Pages: saved}.Figures(SavedPrefix))
	return Progress{Figures: figures, Hosts: hosts}
}

// fetchRun plays a run of one fetch, in a foreach.
type fetchRun struct {
	*Journal
	t *testing.T
}

func (r fetchRun) add(second int, event Event) {
	r.t.Helper()
	event.Time = at(second)
	if event.Type == StepStarted || event.Type == StepEnded {
		event.Path, event.Key, event.Uses = "fetch[1]", "k", "fetch"
	}
	assert.NoError(r.t, r.Append(r.t.Context(), event))
}

func (r fetchRun) start(second int, last Sample) {
	outline := []Node{{Key: "loop", Children: []Node{{Key: "k", Item: "shop", Fetches: true, Crawl: "shop"}}}}
	r.add(second, Event{Type: RunStarted, Run: &Header{ID: "1"}, Outline: outline, LastSample: last.Time, Result: Result{Unfinished: last.Steps}})
	r.add(second, Event{Type: StepStarted})
}

func (r fetchRun) pages(state State, sample Sample) int64 {
	run, _ := r.SoFar(Summary{State: state}, sample)
	return run.Fetched(fetchCatalog)["pages"]
}

func sampleAt(second int, progress Progress) Sample {
	return Sample{Time: at(second), Steps: map[string]Progress{"fetch[1]": progress}}
}

func TestCountsNeverFallAndEndAtTheOutputs(t *testing.T) {
	run := fetchRun{Open(storage.Folder(t.TempDir()), "1"), t}
	run.start(0, Sample{})
	first := sampleAt(4, fetchProgress(20, 0))
	assert.Equal(t, int64(20), run.pages(Running, first))
	run.add(5, Event{Type: RunEnded, State: Interrupted, Result: Result{Unfinished: sampleAt(5, fetchProgress(29, 29)).Steps}})

	run.start(100, Sample{})
	assert.Equal(t, int64(29), run.pages(Running, first))
	beforeTheKill := sampleAt(107, fetchProgress(15, 10))
	assert.Equal(t, []int64{44, 44}, []int64{run.pages(Running, beforeTheKill), run.pages(Killed, beforeTheKill)})

	run.start(200, beforeTheKill)
	assert.Equal(t, []int64{44, 44, 46}, []int64{
		run.pages(Running, beforeTheKill), run.pages(Running, sampleAt(201, fetchProgress(3, 0))), run.pages(Running, sampleAt(202, fetchProgress(7, 0))),
	})
	run.add(203, Event{Type: StepEnded, State: Succeeded, Result: Result{Progress: new(fetchProgress(11, 11)), Outputs: schema.Values{"pages": 50}}})
	run.add(203, Event{Type: RunEnded, State: Succeeded})

	summary := run.Summary()
	assert.Equal(t, []Start{
		{Interrupted, at(0), at(5), 5, Counts{Pages: 29}}, {Killed, at(100), at(107), 7, Counts{Pages: 15}}, {Succeeded, at(200), at(203), 3, Counts{Pages: 6}},
	}, summary.AllStarts(fetchCatalog))
	assert.Equal(t, []any{15.0, 7 * time.Second}, []any{summary.Steps[0].Seconds, Elapsed(summary.Starts, at(102))})
	var printed strings.Builder
	assert.NoError(t, WriteSummary(&printed, fetchCatalog, summary, nil))
	assert.Contains(t, printed.String(), "succeeded in 15s", "Fetched  50 pages", "Starts   interrupted at 2001-09-09T01:46:45Z after 5s: 29 pages")
}

func TestAFailedFetchKeepsItsHostsAndItem(t *testing.T) {
	run := fetchRun{Open(storage.Folder(t.TempDir()), "1"), t}
	run.start(0, Sample{})
	run.add(1, Event{Type: StepEnded, State: Retrying, Result: Result{Progress: new(fetchProgress(2, 2,
		Host{Name: "down", Tried: 1, Failed: 1, Reason: "503", Requests: 3, Seconds: 1}, Host{Name: "mended", Requests: 1, LastFailed: true}))}})
	run.add(1, Event{Type: StepStarted})
	run.add(2, Event{Type: StepEnded, State: Failed, Result: Result{Error: "too slow", Progress: new(fetchProgress(1, 1,
		Host{Name: "down", Tried: 1, Failed: 1, Reason: "timeout", Requests: 1, Seconds: 5}, Host{Name: "mended", Tried: 1, Requests: 1}))}})
	summary := run.Summary()
	assert.Equal(t, []Host{{Name: "down", Crawl: "shop", Tried: 2, Failed: 2, Reason: "timeout", Requests: 4, Seconds: 2}}, FailingHosts(summary.Hosts))
	assert.Equal(t, []any{int64(3), []Failure{{Path: "fetch[1]", Item: "shop", Error: "too slow"}}}, []any{summary.Counts.Pages, summary.Failures})
}

func TestAWideRunKeepsItsWorstHosts(t *testing.T) {
	var hosts []Host
	for n := range int64(FailingHostsKept + 2*HostsKept) {
		hosts = append(hosts, Host{Name: fmt.Sprint(n), Failed: n, Requests: 1, Seconds: -float64(n)})
	}
	worst := AddHosts(nil, hosts)
	assert.Equal(t, []any{FailingHostsKept + HostsKept, "2199", "0"}, []any{len(worst), FailingHosts(worst)[0].Name, SlowHosts(worst, 1)[0].Name})
	assert.Equal(t, 2*HostsKept, len(fewHosts(worst)))
}

func TestASummaryOfTheFirstReleaseIsOneStart(t *testing.T) {
	old := Summary{State: Succeeded, Started: at(0), Ended: at(9), Steps: []StepTotal{{Uses: "fetch", Sum: map[string]float64{"pages": 4}}}}
	assert.Equal(t, []Start{{Succeeded, at(0), at(9), 9, Counts{Pages: 4}}}, old.AllStarts(fetchCatalog))
}

func TestHeldAnswersAreNoPages(t *testing.T) {
	run := fetchRun{Open(storage.Folder(t.TempDir()), "1"), t}
	run.start(0, Sample{})
	run.add(1, Event{Type: StepEnded, State: Succeeded, Result: Result{
		Progress: new(fetchProgress(9, 9)), Outputs: schema.Values{"pages": 1, "held": 8}, Notes: []Note{{Count: 8, Held: true}},
	}})
	assert.Equal(t, Counts{Pages: 1}, run.Summary().Counts)
}
