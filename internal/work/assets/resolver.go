package assets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/loss"
)

// resolver works out each asset's row from the stored one and this run's answer. It takes needs in key order.
type resolver struct {
	stored, answers *table.Cursor[record.Asset]
	run             string
	recrawl         settings.Recrawl
	// waits says that requests are still to come, so what a due asset led to before is not followed.
	waits bool
}

// resolved is what has become of one need.
type resolved struct {
	row      record.Asset
	known    bool            // the crawl had a row for it
	answer   *record.Attempt // this run's, if it counts
	open     bool            // it is due, and has no answer
	followed bool
}

func (r resolved) leadsOn() bool { return r.followed && (r.row.Redirect != "" || r.row.Loads != "") }

func (r *resolver) close() {
	r.stored.Close()
	r.answers.Close()
}

func (r *resolver) err() error { return cmp.Or(r.stored.Err(), r.answers.Err()) }

func (r *resolver) resolve(n *need) resolved {
	stored := r.stored.Find(n.Key)
	found := resolved{row: *cmp.Or(stored, &record.Asset{Key: n.Key}), known: stored != nil}
	row := &found.row
	switch {
	case n.Refusal != "":
		*row = record.Asset{Key: n.Key, Refusal: n.Refusal}
	case r.isDue(n, row):
		// An answer that no page made due is passed over. It was loaded for a rendering that was not believed.
		row.Refusal = ""
		if answer := r.answers.Find(n.Key); answer != nil {
			found.answer = &answer.Attempt
			r.apply(row, answer)
		} else {
			found.open = !isScriptRequest(n.URL)
			row.Due = found.open
		}
	}
	row.Kind, row.Via = n.Kind, n.via()
	found.followed = !found.open || !r.waits
	return found
}

// isScriptRequest tells a request with a body, which only its page's script may make again.
func isScriptRequest(key string) bool { return strings.Contains(key, "#") }

func (r *resolver) isDue(n *need, row *record.Asset) bool {
	if n.Urgency == kept || row.Run == r.run && row.Outcome != "" {
		return false
	}
	return n.Urgency == fresh || row.Due || row.Outcome == ""
}

// leadsSomewhere tells whether a row is worth protecting from a bad answer.
func leadsSomewhere(row *record.Asset) bool { return row.IsStored() || row.IsRedirect() }

func (r *resolver) apply(row, answer *record.Asset) {
	switch {
	case answer.Outcome == outcomes.NotModified:
		row.Last, row.Due, row.Failures, row.FailingSince = answer.Attempt, false, 0, 0
	case answer.IsStored() && row.IsStored() && answer.Signature == row.Signature && answer.ContentType == row.ContentType:
		// The body stays where it is, so that a site without validators does not fill new packs every night.
		first, body := row.Attempt, row.Body
		*row = *answer
		row.Attempt, row.Last, row.Body = first, answer.Attempt, body
		row.Last.Outcome = outcomes.NotModified
	case answer.Outcome == outcomes.Retry, answer.Outcome == outcomes.Held:
		r.applyFailure(row, answer)
	default:
		// As with a page, an answer that costs a stored body is asked for once more.
		recheck := row.IsStored() && (isLoss(row, answer) || answer.IsRedirect())
		*row = *answer
		row.Due = recheck
	}
	row.Run = r.run
}

// applyFailure keeps what the crawl has, until the failure has lasted too long or the loss is confirmed.
func (r *resolver) applyFailure(row, answer *record.Asset) {
	isHeld := answer.Outcome == outcomes.Held
	if isHeld && row.Last.Outcome != outcomes.Held {
		row.Failures, row.FailingSince = 0, 0
	}
	failures, since := row.Failures+1, cmp.Or(row.FailingSince, answer.Time)
	givenUp := answer.Time-since >= r.recrawl.GiveUp.Milliseconds()
	confirmed := isHeld && failures >= loss.ConfirmRuns && answer.Time-since >= r.recrawl.Confirm.Milliseconds()
	switch {
	case confirmed:
		*row = record.Asset{Key: row.Key, Attempt: answer.Attempt}
		row.Outcome = outcomes.Gone
	case leadsSomewhere(row) && (isHeld || !givenUp):
		row.Last = answer.Attempt
	default:
		*row = record.Asset{Key: row.Key, Attempt: answer.Attempt}
	}
	row.Failures, row.FailingSince = failures, since
	row.Due = (isHeld || !givenUp) && !answer.Oversize && !isScriptRequest(row.URL)
}

// errorPageTypes are those in which a server says that it is down, whatever it was asked for.
var errorPageTypes = []string{"text/html", "text/plain", "application/json", "application/xml", "text/xml"}

// isLoss tells whether an answer would leave nothing of an asset that the crawl has.
func isLoss(stored, answer *record.Asset) bool {
	if !answer.IsStored() {
		return leadsSomewhere(stored) && (answer.Outcome == outcomes.Gone || answer.Outcome == outcomes.Denied)
	}
	newType := record.MediaType(answer.ContentType)
	isRetyped := slices.Contains(errorPageTypes, newType) && (stored.IsRedirect() || newType != record.MediaType(stored.ContentType))
	return leadsSomewhere(stored) && answer.Signature != stored.Signature && (answer.Body.Length == 0 || isRetyped)
}
