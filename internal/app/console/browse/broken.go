package browse

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/audit"
)

const (
	targetsKept  = 1000
	sourcesShown = 5
)

// BrokenQuery chooses what Broken lists.
type BrokenQuery struct {
	Show   string `key:"show" enum:"broken,unchecked" default:"broken" help:"The links that are known to be broken, or those that could not be checked."`
	URL    string `key:"url" help:"A target from the list. With it, offset and limit page through the links to that target."`
	Offset int    `key:"offset" min:"0" help:"How many to skip."`
	Limit  int    `key:"limit" default:"25" min:"1" max:"1000" help:"The most to give."`
}

// BrokenLinks is the links, anchors and assets that are broken, or else those that are unchecked.
type BrokenLinks struct {
	Age
	TargetList
	More bool `json:"more"`

	Checked   int            `json:"checked"` // links that are known to be sound or broken
	Unchecked int            `json:"unchecked"`
	Reasons   []reasons.Line `json:"reasons"`          // for which links are unchecked
	Futile    string         `json:"futile,omitempty"` // why nothing could be checked
}

// TargetList is links by their targets.
type TargetList struct {
	Links   int      `json:"links"`
	Pages   int      `json:"pages"`   // and style sheets, that have those links
	Total   int      `json:"total"`   // of targets
	Targets []Target `json:"targets"` // those with the most links first
}

// Target is a URL that failed, or an anchor that is missing, with the links that lead there, directly or by redirects.
type Target struct {
	URL        string          `json:"url"`
	Kind       string          `json:"kind"`
	HTTPStatus int             `json:"http_status"`
	Reason     string          `json:"reason"`
	Checked    audit.Time      `json:"checked,omitzero"`
	Redirected bool            `json:"redirected"` // some link is
	Links      int             `json:"links"`
	Sources    []audit.Finding `json:"sources"` // the first few, or the page of them that was asked for
}

func (t *Target) add(link *audit.Finding, shown bool) {
	if t.Links == 0 {
		*t = Target{URL: strings.Clone(link.FailedURL), Kind: strings.Clone(link.Kind), HTTPStatus: int(link.HTTPStatus), Reason: strings.Clone(link.Reason), Checked: link.Checked}
	}
	t.Links++
	t.Redirected = t.Redirected || link.IsRedirected()
	if shown {
		t.Sources = append(t.Sources, link.Clone())
	}
}

// audited is one commit's audit. The findings lie in a temporary file, which goes when no request has them any more.
type audited struct {
	commit Commit
	result *audit.Result
	lists  map[string]TargetList // by BrokenQuery.Show
}

func kindsShown(show string) []string {
	if show == audit.Unchecked {
		return []string{audit.Unchecked}
	}
	return audit.Broken()
}

// Broken lists some targets, or some of the links to one.
func (c *Crawl) Broken(ctx context.Context, query BrokenQuery) (BrokenLinks, error) {
	snapshot, err := c.store.Latest(ctx)
	if err != nil || snapshot.Number == 0 {
		return BrokenLinks{}, err
	}
	key := commitOf(snapshot).key() + fingerprint(c.rules.Plan())
	found, current, err := c.broken.get(key, func() (*audited, error) { return c.audit(c.background, snapshot) })
	if found == nil {
		return BrokenLinks{Age: Age{Counting: !current}}, err
	}
	defer runtime.KeepAlive(found)
	summary := found.result.Summary
	broken := BrokenLinks{
		Age: Age{Commit: found.commit, Counting: !current}, TargetList: found.lists[query.Show],
		Checked: summary.Checked, Unchecked: summary.Counts[audit.Unchecked], Reasons: summary.Unchecked.Lines(), Futile: summary.Futile,
	}
	if query.URL == "" {
		rest := broken.Targets[min(query.Offset, len(broken.Targets)):]
		broken.Targets, broken.More = rest[:min(query.Limit, len(rest))], len(rest) > query.Limit
		return broken, err
	}
	var target Target
	readErr := found.result.EachOf(ctx, kindsShown(query.Show), query.URL, func(link *audit.Finding) {
		target.add(link, target.Links >= query.Offset && len(target.Sources) < query.Limit)
	})
	broken.Targets, broken.More = nil, target.Links-query.Offset > query.Limit
	if target.Links > 0 {
		broken.Targets = []Target{target}
	}
	return broken, cmp.Or(err, readErr)
}

func (c *Crawl) audit(ctx context.Context, snapshot *crawl.Snapshot) (*audited, error) {
	found := &audited{commit: commitOf(snapshot), lists: map[string]TargetList{}}
	err := c.explain(ctx, snapshot, func(explained *explain.Crawl) (err error) {
		found.result, err = explained.Audit(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	runtime.AddCleanup(found, (*audit.Result).Close, found.result)
	for _, show := range []string{"broken", audit.Unchecked} {
		if found.lists[show], err = listTargets(ctx, found.result, kindsShown(show)); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func listTargets(ctx context.Context, result *audit.Result, kinds []string) (list TargetList, err error) {
	worst := topN[Target]{n: targetsKept, order: func(a, b Target) int { return cmp.Compare(b.Links, a.Links) }}
	sources := table.NewSorter[urlkey.Key](ctx, nil)
	defer sources.Close()
	var target Target
	finish := func() {
		if target.Links > 0 {
			worst.add(target)
			list.Total++
		}
		target = Target{}
	}
	err = result.Each(ctx, kinds, func(link *audit.Finding) error {
		if link.FailedURL != target.URL {
			finish()
		}
		list.Links++
		target.add(link, target.Links < sourcesShown)
		return sources.Add(new(urlkey.Of(link.Source)))
	})
	if err != nil {
		return list, err
	}
	finish()
	list.Targets = worst.list()
	err = table.Reduce(sources.Sorted(), func(_, _ *urlkey.Key) {}).Each(func(*urlkey.Key) error {
		list.Pages++
		return nil
	})
	return list, err
}
