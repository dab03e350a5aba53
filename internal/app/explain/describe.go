package explain

import (
	"cmp"
	"fmt"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/internal/work/loss"
	"github.com/crawlplan/crawlplan/schema"
)

// littleText is the length in bytes below which a page with scripts probably needs them.
const littleText = 200

func (c *Crawl) fate(f *facts) Fate {
	state, summary := c.state(f)
	return Fate{f.URL, state, summary}
}

func (c *Crawl) state(f *facts) (state, summary string) {
	switch {
	case !f.Accepted && f.Reason != "":
		return Rejected, fmt.Sprintf("rejected by %s: %s", f.By, f.Reason)
	case !f.Accepted:
		return Rejected, "rejected by " + f.By
	case f.entry != nil:
		return knownState(f.entry)
	case f.seed != nil:
		return Waiting, fmt.Sprintf("waiting: it is a seed (%s), and no run has added it yet", f.seed.At)
	case f.links.followed != "":
		return Waiting, "waiting: it is linked, but not in the crawl db yet"
	case f.links.inScope:
		return NoFollow, "not followed: every link to it that is in scope says nofollow"
	case f.links.count > 0:
		return OutOfScope, fmt.Sprintf("out of scope: urls.follow is %s, and no page within %s links to it",
			c.rules.Follow, urlkey.Scope(c.rules.Follow, f.URL))
	}
	return NeverLinked, "never linked: it is not a seed, and no stored page or sitemap has led to it"
}

func knownState(entry *record.Entry) (state, summary string) {
	at := formatTime(entry.LastFetch)
	switch entry.Status {
	case record.Fetched:
		return entry.Status, "fetched " + at
	case record.Duplicate:
		return entry.Status, fmt.Sprintf("fetched %s, and a duplicate of %s", at, entry.DuplicateOf)
	case outcomes.Gone:
		if entry.Last.Outcome == outcomes.Retry && entry.Last.Time == entry.LastFetch {
			return entry.Status, fmt.Sprintf("gone: given up %s, after nothing but failures since %s", at, formatTime(entry.FailingSince))
		}
		return entry.Status, fmt.Sprintf("gone: %s (as seen %s)", statusReason(entry, "no such page"), at)
	case outcomes.Denied:
		return entry.Status, fmt.Sprintf("forbidden by %s (as read %s)", statusReason(entry, "robots.txt"), at)
	case outcomes.RedirPerm:
		return entry.Status, fmt.Sprintf("redirected permanently to %s (as seen %s)", entry.Redirect, at)
	case outcomes.RedirTemp:
		return entry.Status, fmt.Sprintf("redirected temporarily to %s (as seen %s)", entry.Redirect, at)
	}
	if entry.Last.Outcome == outcomes.Held {
		return Waiting, "waiting: its site's answers are being held"
	}
	if entry.Retries > 0 {
		return Failed, fmt.Sprintf("failed %s: %s", formatTime(entry.Last.Time), entry.Last.Reason)
	}
	return Waiting, "waiting: it is known, and has not been fetched yet"
}

// statusReason returns the reason for an entry's status, or otherwise if a later failure has overwritten it.
func statusReason(entry *record.Entry, otherwise string) string {
	if entry.Last.Outcome != entry.Status {
		return otherwise
	}
	return cmp.Or(entry.Last.Reason, otherwise)
}

func formatTime(milliseconds int64) string {
	return time.UnixMilli(milliseconds).UTC().Format("2006-01-02 15:04:05 UTC")
}

func notes(f *facts) (notes []string) {
	note := func(format string, values ...any) { notes = append(notes, fmt.Sprintf(format, values...)) }
	entry := f.entry
	if entry == nil {
		return nil
	}
	if _, summary := knownState(entry); !f.Accepted {
		note("it is in the crawl db from before that rule: %s", summary)
	}
	if last := entry.Last; entry.Status != record.Unfetched && (last.Outcome == outcomes.Retry || last.Outcome == outcomes.RedirTemp && entry.HasPage()) {
		note("the last attempt, %s, left it as it was: %s", formatTime(last.Time), cmp.Or(last.Reason, "a temporary redirect to "+last.Redirect))
	}
	if entry.Last.Outcome == outcomes.Held {
		note("the last answer, %s, was held and not believed: %s", formatTime(entry.Last.Time), entry.Last.Reason)
	}
	if f.held != nil {
		note("%s", loss.Cause(f.held))
	}
	if entry.Last.Recheck && (!f.hasPage() || f.page.Render != record.RenderNoBrowser) {
		note("the last answer changed much, so the next run asks once more, without validators")
	}
	if entry.Retries > 1 {
		note("%d attempts in a row have not given a page, since %s", entry.Retries, formatTime(entry.FailingSince))
	}
	if entry.Last.Outcome == outcomes.NotModified {
		note("the server answered 304 Not Modified, so the stored page stands")
	}
	if f.hasPage() {
		notes = append(notes, pageNotes(f.page)...)
	}
	return notes
}

func pageNotes(page *record.Page) (notes []string) {
	if page.Truncated {
		notes = append(notes, "only the start of it is stored: "+page.Reason)
	}
	if page.ParseNote != "" { // the note for a type that cannot be read waits for what the page plugins make of it
		notes = append(notes, "parsing: "+page.ParseNote)
	} else if !page.Parsed {
		notes = append(notes, "it has not been parsed, so its links are not known")
	}
	notes = append(notes, page.RenderNotes()...)
	switch {
	case page.Render == record.RenderNoBrowser:
		notes = append(notes, "it needs a browser, and there was none; the next run tries again")
	case page.Render == "" && page.Scripts && page.Text.Length < littleText:
		notes = append(notes, "it has scripts and almost no text; scripts are not run unless render.when chooses the page")
	case page.Render == record.RenderSpared && page.Scripts:
		notes = append(notes, "it was not rendered, since its scripts do not seem to add to it; an expression in render.when can choose it")
	}
	if page.NoIndex {
		notes = append(notes, "it says noindex, so it is left out of indexes")
	}
	if page.Canonical != "" && page.Canonical != page.URL {
		notes = append(notes, "it names "+page.Canonical+" as its canonical URL")
	}
	return notes
}

// next says what the plan will do with the URL.
func (c *Crawl) next(f *facts, state string) (string, error) {
	switch {
	case c.rules.PurgedDomain(f.URL) != "":
		return "nothing: a purge cannot be undone, whatever the plan says", nil
	case state == Rejected:
		return "nothing, unless that rule changes; stored links to it are then admitted with no refetch", nil
	case state == OutOfScope:
		return "nothing, unless it becomes a seed or urls.follow is widened", nil
	case state == NoFollow || state == NeverLinked:
		return "nothing, unless it becomes a seed or a link to it is found", nil
	case f.saved != nil:
		return "an unfinished fetch has saved its answer, which joins the crawl when that fetch ends or the next run starts", nil
	case f.seed != nil:
		return "the next run adds it as a seed", nil
	case f.entry == nil:
		return "the next crawl step, or the next updatedb that makes additions, adds it, from " + f.links.followed, nil
	case f.segment != nil && f.segment.IsFetched():
		return fmt.Sprintf("updatedb applies segment %s, which holds it", f.segment.Name), nil
	case f.segment != nil:
		return fmt.Sprintf("the next fetch takes segment %s, in which it waits", f.segment.Name), nil
	}
	if setting, err := c.excludedBy(f.entry); setting != "" || err != nil {
		return "nothing: " + setting, err
	}
	if f.held != nil && f.entry.Last.Outcome == outcomes.Held {
		return loss.Outlook(f.held, c.recrawl), nil
	}
	next := "it is due, so the next run may fetch it"
	if due := f.entry.NextFetch(c.recrawl); due > time.Now().UnixMilli() && !frontier.IsReopened(c.rules.Hosts, f.entry) {
		next = "it is due " + formatTime(due)
	}
	if f.entry.Retries > 0 && f.entry.Status != outcomes.Gone && f.entry.Status != outcomes.RedirTemp && c.recrawl.GiveUp != schema.Never {
		next += "; if it keeps failing, it is given up from " + formatTime(f.entry.FailingSince+c.recrawl.GiveUp.Milliseconds())
	}
	return next, nil
}

// excludedBy names the setting that keeps the entry out of every step that picks URLs, or returns "" if one may pick it.
func (c *Crawl) excludedBy(entry *record.Entry) (setting string, err error) {
	for _, step := range c.limits {
		where, err := record.CompileWhere(step.Where, c.recrawl)
		if err != nil {
			return "", err
		}
		holds, err := where.Holds(entry)
		switch {
		case err != nil:
			return "", err
		case step.MaxDepth != nil && int(entry.Depth) > *step.MaxDepth:
			setting = fmt.Sprintf("its depth of %d is past %s's max_depth: %d", entry.Depth, step.uses, *step.MaxDepth)
		case !holds:
			setting = step.uses + "'s where leaves it out: " + step.Where.Source
		default:
			return "", nil
		}
	}
	return setting, nil
}
