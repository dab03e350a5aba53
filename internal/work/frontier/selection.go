// Package frontier decides which links a crawl follows, and which of its due URLs it fetches next.
package frontier

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// Selection is what generate picks by.
type Selection struct {
	Rules    urlrules.Rules
	Recrawl  settings.Recrawl
	Now      time.Time
	Run      string
	Caps     Caps
	MaxDepth *int
	Where    schema.Filter
}

// Skipped counts the URLs that a selection passed over. Those that only missed a cap are not in it.
type Skipped struct {
	NotDue   reasons.Counts `json:"held,omitempty"`     // for now, by the schedule
	Excluded reasons.Counts `json:"barred,omitempty"`   // by the plan
	NextDue  int64          `json:"next_due,omitempty"` // the first time at which one that is not due will be
}

// Merge adds the counts of another range.
func (p *Skipped) Merge(other Skipped) {
	p.NotDue.Merge(other.NotDue)
	p.Excluded.Merge(other.Excluded)
	p.noteDue(other.NextDue)
}

func (p *Skipped) noteDue(at int64) {
	if at != 0 && (p.NextDue == 0 || at < p.NextDue) {
		p.NextDue = at
	}
}

// Pick calls visit, in key order, with the best due URLs of a range.
func (s Selection) Pick(ctx context.Context, snapshot *crawl.Snapshot, keys urlkey.Range, visit func(*Pick) error) (Skipped, error) {
	var skipped Skipped
	where, err := record.CompileWhere(s.Where, s.Recrawl)
	if err != nil {
		return skipped, err
	}
	query := table.Query{Range: keys}
	if where == nil {
		query.Columns = append(ScheduleColumns(), "score", "depth", "via", "spelling", "signature")
	}
	schedule := NewSchedule(ctx, snapshot, keys, s.Recrawl, s.Now, s.Run, "")
	defer schedule.Close()
	schedule.Hosts = s.Rules.Hosts
	best := NewShortlist(ctx, s.Caps)
	defer best.Close()

	var batch []Pick // the filters see only what might make the list
	err = snapshot.UpdatedEntries(ctx, query, s.Recrawl).Each(func(entry *record.Entry) error {
		if due, err := s.isDue(entry, schedule, where, &skipped); !due {
			return err
		}
		if pick := (Pick{entry.Key, entry.Discovery, entry.Score, entry.Signature}); best.Wants(&pick) {
			batch = append(batch, pick)
		}
		if len(batch) < urlrules.BatchSize {
			return nil
		}
		defer func() { batch = batch[:0] }()
		return s.addAccepted(ctx, batch, best, &skipped)
	})
	if err = cmp.Or(err, schedule.Err()); err == nil {
		err = s.addAccepted(ctx, batch, best, &skipped)
	}
	if err != nil {
		return skipped, err
	}
	return skipped, best.Each(visit)
}

func (s Selection) isDue(entry *record.Entry, schedule *Schedule, where *record.Where, skipped *Skipped) (bool, error) {
	if reason := schedule.WhyNotDue(entry); reason != "" {
		skipped.NotDue.Add(reason, "")
		if reason == NotDue {
			skipped.noteDue(entry.NextFetch(s.Recrawl))
		}
		return false, nil
	}
	if s.MaxDepth != nil && int(entry.Depth) > *s.MaxDepth {
		skipped.Excluded.Add(fmt.Sprintf("past max_depth: %d", *s.MaxDepth), entry.URL)
		return false, nil
	}
	holds, err := where.Holds(entry)
	if !holds && err == nil {
		skipped.Excluded.Add("left out by where", entry.URL)
	}
	return holds, err
}

func (s Selection) addAccepted(ctx context.Context, picks []Pick, best *Shortlist, skipped *Skipped) error {
	urls := make([]string, len(picks))
	for i := range picks {
		urls[i] = picks[i].URL
	}
	verdicts, err := s.Rules.Decide(ctx, urls, plugins.Filter)
	for i := 0; err == nil && i < len(picks); i++ {
		if verdicts[i].Accepted {
			err = best.Add(&picks[i])
		} else {
			skipped.Excluded.Add("rejected by "+verdicts[i].By, urls[i])
		}
	}
	return err
}
