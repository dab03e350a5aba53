package assets

import (
	"cmp"
	"context"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Urgency says what a page asks of its assets.
type Urgency int32

const (
	kept   Urgency = iota // only that they are not dropped: the page is outside the step's filters
	wanted                // that those which the crawl lacks are requested
	fresh                 // that all are, since the page itself has just been
)

// need is a reason to have an asset.
type need struct {
	urlkey.Key
	Kind    string  `parquet:"kind,dict"`
	Page    string  `parquet:"page"`
	Urgency Urgency `parquet:"urgency"`
	Refusal string  `parquet:"refusal,dict"`
	// Chain is the style sheets and redirects between the page and the asset, each followed by a space.
	Chain string `parquet:"chain"`
	// Added counts the assets that style sheets have added for the page, up to this one's wave.
	Added int32 `parquet:"added"`
}

func (n *need) via() string {
	chain := strings.TrimSuffix(n.Chain, " ")
	return cmp.Or(chain[strings.LastIndexByte(chain, ' ')+1:], n.Page)
}

// rank puts first a page that may load the asset, and then one on its site, whose credentials the request may use.
func (n *need) rank() int {
	switch {
	case n.Refusal != "":
		return 2
	case !strings.HasPrefix(n.Page, n.Site().URL):
		return 1
	}
	return 0
}

// merge folds in another need of the same URL. The result is the same in any order.
func (n *need) merge(other *need) {
	urgency, bothAlike := max(n.Urgency, other.Urgency), (n.Refusal == "") == (other.Refusal == "")
	order := cmp.Or(cmp.Compare(other.rank(), n.rank()), cmp.Compare(len(other.Chain), len(n.Chain)),
		strings.Compare(other.Page, n.Page), strings.Compare(other.Chain, n.Chain), strings.Compare(other.Kind, n.Kind))
	if order < 0 {
		*n = *other
	}
	if bothAlike {
		n.Urgency = urgency
	}
}

// needSet gathers needs, and gives one for each URL. Most repeat a recent one, and are merged before they are sorted.
type needSet struct {
	rules       urlrules.Assets
	recent      map[string]*need
	recentBytes int
	sorter      *table.Sorter[need]
}

const maxRecentBytes = 2 << 20

func newNeedSet(ctx context.Context, rules urlrules.Assets) *needSet {
	return &needSet{rules: rules, recent: map[string]*need{}, sorter: table.NewSorter[need](ctx, nil)}
}

func (s *needSet) close() { s.sorter.Close() }

func (s *needSet) addList(list *record.AssetList, urgency Urgency) error {
	for load := range record.Loads(list.Loads) {
		if err := s.add(need{Key: list.Next(load.URL), Kind: load.Kind, Page: list.URL, Urgency: urgency}); err != nil {
			return err
		}
	}
	return nil
}

func (s *needSet) add(next need) error {
	if next.Urgency != kept {
		next.Refusal = s.rules.OutsideFrom(next.Page, next.URL)
	}
	if known := s.recent[next.URL]; known != nil {
		page := known.Page
		known.merge(&next)
		if known.Page != page {
			known.detach()
		}
		return nil
	}
	first := next
	first.detach()
	s.recent[first.URL] = &first
	const overhead = 200
	s.recentBytes += overhead + len(next.URL) + len(next.Page) + len(next.Chain)
	if s.recentBytes < maxRecentBytes {
		return nil
	}
	return s.flush()
}

// detach copies the strings, which may be parts of far larger ones.
func (n *need) detach() {
	n.URL, n.Kind, n.Page = strings.Clone(n.URL), strings.Clone(n.Kind), strings.Clone(n.Page)
}

func (s *needSet) flush() error {
	for _, next := range s.recent {
		if err := s.sorter.Add(next); err != nil {
			return err
		}
	}
	clear(s.recent)
	s.recentBytes = 0
	return nil
}

func (s *needSet) sorted() (*table.Cursor[need], error) {
	err := s.flush()
	return table.Reduce(s.sorter.Sorted(), (*need).merge), err
}
