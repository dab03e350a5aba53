// Package audit checks the links, anchors, assets and titles of a crawl's pages.
//
// It reads each page once, sorts the links by target, and follows all targets together, a redirect at a time. What a
// URL answered comes from the crawl, from the check table, or from a request. Every list lies in a sorter or a
// temporary table, so memory does not grow with the number of links.
package audit

import (
	"context"
	"errors"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
)

// Crawl is what is audited: the stored pages that today's rules accept.
type Crawl struct {
	Snapshot *crawl.Snapshot
	Rules    urlrules.Rules
	Shared   settings.Shared
}

// Online is how an audit asks for what the crawl does not know, or knows only from earlier runs.
type Online struct {
	Fetcher  *fetcher.Fetcher
	Options  fetcher.Options
	External bool // ask other sites too
	// Audit has the audit's id, and the checks that have been made before.
	Audit crawl.Audit
	// Recheck lists the kinds of finding whose pages are asked for again, beside the broken ones.
	Recheck []string
	// Allowance, if set, is how long the audit may spend on requests before it stops to have its checks saved.
	Allowance time.Duration
}

// errAllowanceSpent ends an audit that has more to ask.
var errAllowanceSpent = errors.New("the time for requests is up")

type auditor struct {
	Crawl
	ctx    context.Context
	online *Online // nil if nothing may be asked
	hosts  settings.HostTable

	checks table.Scratch[record.Check] // older ones first
	asking time.Duration               // spent so far

	// What one reading of the crawl has found.
	known table.Scratch[knownURL]
	sites table.Scratch[site]
	*findings
}

// Offline audits a crawl by its own answers and those that the last audit got. Close the result.
func Offline(ctx context.Context, of Crawl) (*Result, error) {
	a := &auditor{Crawl: of, ctx: ctx, hosts: of.Shared.HTTP.HostTable()}
	defer a.close()
	if err := a.loadChecks(of.Snapshot.Audit); err != nil {
		return nil, err
	}
	return a.audit()
}

// Run audits a crawl with the network, and writes a new check table. If the allowance ends first, the result is nil,
// and a Run that is given those checks goes on from there. Otherwise, close the result.
func Run(ctx context.Context, of Crawl, online Online) (_ *Result, checks table.Run, err error) {
	a := &auditor{Crawl: of, ctx: ctx, online: &online, hosts: of.Shared.HTTP.HostTable()}
	defer a.close()
	if err := a.loadChecks(online.Audit); err != nil {
		return nil, nil, err
	}
	result, err := a.auditUntilSettled()
	if err != nil && !errors.Is(err, errAllowanceSpent) {
		return nil, nil, err
	}
	kept := table.Filter(a.newestChecks(), func(check *record.Check) bool {
		return result == nil || a.isCurrent(check)
	})
	if checks, err = table.Write(ctx, a.Snapshot.FS, crawl.CheckFiles, kept); err != nil && result != nil {
		result.Close()
		return nil, nil, err
	}
	return result, checks, err
}

// auditUntilSettled asks again for the pages that findings rest on, since a link may have been mended on a page that
// is not yet due. If any has changed, it audits anew.
func (a *auditor) auditUntilSettled() (*Result, error) {
	for {
		result, err := a.audit()
		if err != nil {
			return nil, err
		}
		changed, err := a.refresh(distinct(a.doubtful))
		if err == nil && !changed {
			return result, nil
		}
		result.Close()
		if err != nil {
			return nil, err
		}
	}
}

func (a *auditor) audit() (*Result, error) {
	a.forgetReading()
	a.findings = a.newFindings()
	links := table.NewSorter[link](a.ctx, nil)
	defer links.Close()
	if err := a.readCrawl(links); err != nil {
		return nil, err
	}
	if err := a.judgeAll(links); err != nil {
		return nil, err
	}
	for _, stage := range []func() error{a.judgeMissingAnchors, a.findDuplicateTitles, a.findOrphans} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	return a.result()
}

func (a *auditor) forgetReading() {
	a.known.Close()
	a.sites.Close()
	if a.findings != nil {
		a.findings.close()
	}
}

func (a *auditor) close() {
	a.forgetReading()
	a.checks.Close()
}

// newSorter makes one of the many sorters that are open beside the one for the links.
func newSorter[T any](ctx context.Context, then func(a, b *T) int) *table.Sorter[T] {
	return table.NewSorter(ctx, then).WithBuffer(smallBuffer(ctx))
}

func smallBuffer(ctx context.Context) int { return table.BufferSize(ctx) / 8 }

// distinct gives the first row of each key.
func distinct[T any](rows *table.Sorter[T]) *table.Cursor[T] {
	return table.Reduce(rows.Sorted(), func(_, _ *T) {})
}
