package assets

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Totals says what an update did.
type Totals struct {
	Stored, NotModified, Dropped int

	Failed  reasons.Counts // by reason
	Held    reasons.Counts // by site
	Absent  reasons.Counts // gone and denied, by reason
	Refused reasons.Counts // by the plan or by a limit
}

func (t *Totals) add(n *need, found resolved) {
	if n.Refusal != "" && (n.Urgency == fresh || !found.known) {
		t.Refused.Add(n.Refusal, n.URL)
	}
	if found.answer == nil {
		return
	}
	switch answer := found.row.Newest(); answer.Outcome {
	case outcomes.Success:
		t.Stored++
	case outcomes.NotModified:
		t.NotModified++
	case outcomes.Retry:
		t.Failed.Add(answer.Reason, n.URL)
	case outcomes.Held:
		t.Held.Add(n.Site().URL, n.URL)
	case outcomes.Gone, outcomes.Denied:
		t.Absent.Add(answer.Reason, n.URL)
	}
}

// Finish gives the crawl's new assets, but for their PagesVersion. cutOff says that a wave was left unfinished.
func (u Update) Finish(ctx context.Context, survey Survey, cutOff bool) (crawl.Assets, Totals, error) {
	state, err := u.resume(ctx)
	if err == nil {
		err = state.judge(ctx)
	}
	if err != nil {
		return crawl.Assets{}, Totals{}, err
	}
	made, use, totals, err := state.write(ctx, survey)
	if err != nil {
		return made, totals, err
	}
	made.Generation, made.Rules, made.Run = u.Snapshot.Assets.Generation+1, u.rulesDigest(), u.Run
	if !cutOff {
		made.Left = 0 // what is open lies behind a loss that is held
	}
	made, err = repack(ctx, u.Snapshot, made, sparsePacks(u.Snapshot, made, use))
	return made, totals, err
}

// write makes the table of all that the pages lead to.
func (u *update) write(ctx context.Context, survey Survey) (made crawl.Assets, use crawl.PackUse, totals Totals, err error) {
	use = crawl.PackUse{}
	old := table.Filter(u.Snapshot.AssetRows(ctx, table.Query{Columns: []string{"outcome"}}), (*record.Asset).IsStored)
	defer old.Close()
	var cut reasons.Counts
	made.Rows, err = table.WriteEach(ctx, u.Snapshot.FS, crawl.AssetFiles, func(add func(*record.Asset) error) (err error) {
		cut, err = u.walk(ctx, survey, func(n *need, found resolved) error {
			if !u.keeps(n, found) {
				return nil
			}
			totals.add(n, found)
			if n.Refusal == "" {
				totals.Dropped += skipPast(old, n.Key)
			}
			if found.row.Due {
				made.Due++
			}
			if found.open {
				made.Left++
			}
			use[found.row.Body.Pack] += int64(found.row.Body.Length)
			return add(&found.row)
		})
		return err
	})
	for range old.All() {
		totals.Dropped++
	}
	totals.Refused.Merge(survey.Cut)
	totals.Refused.Merge(cut)
	if u.Store || len(made.Rows) > 0 {
		made.Lists, made.Packs = survey.Lists, use.Among(u.packs)
	}
	return made, use, totals, cmp.Or(err, old.Err())
}

// keeps tells whether there is anything to say of an asset.
func (u *update) keeps(n *need, found resolved) bool {
	return found.known || found.answer != nil || u.Store && (found.open || n.Refusal != "")
}

// skipPast moves a cursor beyond a key, and counts the rows before that key.
func skipPast(rows *table.Cursor[record.Asset], key urlkey.Key) (skipped int) {
	for row := rows.Row(); row != nil && row.Compare(key) <= 0; row = rows.Next() {
		if row.URL != key.URL {
			skipped++
		}
	}
	return skipped
}

// sparsePacks picks those that are mostly outdated bodies, and the small ones once they are many.
func sparsePacks(snapshot *crawl.Snapshot, made crawl.Assets, use crawl.PackUse) map[string]*crawl.Snapshot {
	picked := snapshot.CrowdedPacks(made.Packs)
	for _, file := range made.Packs {
		if 2*use[file.Name] < file.Content {
			picked[file.Name] = snapshot
		}
	}
	return picked
}

// repack copies the bodies in some packs, each of which is given with the crawl that it lies in.
func repack(ctx context.Context, into *crawl.Snapshot, made crawl.Assets, packs map[string]*crawl.Snapshot) (crawl.Assets, error) {
	readers, from := map[*crawl.Snapshot]func(*record.Asset) ([]byte, error){}, map[string]func(*record.Asset) ([]byte, error){}
	for name, source := range packs {
		if readers[source] == nil {
			reader := source.Packs(ctx).InOrder()
			defer reader.Close()
			readers[source] = func(row *record.Asset) ([]byte, error) { return reader.Read(row.Body) }
		}
		from[name] = readers[source]
	}
	next := crawl.Snapshot{Manifest: &crawl.Manifest{Assets: made}, FS: into.FS}
	err := next.RepackAssets(ctx, from)
	return next.Assets, err
}
