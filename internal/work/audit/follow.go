package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

// trail is the way from a link's target along its redirects, as far as it has been followed.
type trail struct {
	urlkey.Key        // under which At is looked up
	Target     string // as the links have it
	At         string
	Visited    string // the keys that have redirected, each followed by a space
	First      string // the first of the keys, which is the crawl's spelling of Target if it has one
	Fragment   string // with its #, if a redirect has replaced the links' own
	Hops       int32

	StartsAtHome bool // on one of the audited sites
	UsedOld      bool // some hop is known only from an earlier run
	AskAll       bool // no such hop is believed
	SetsCookie   bool // some redirect has
	NeedsSession bool // a temporary redirect may have wanted the credentials that were not sent
}

func (t *trail) hasVisited(url string) bool { return strings.Contains(" "+t.Visited, " "+url+" ") }

// ending is where a trail has ended, under the key of its target.
type ending struct {
	urlkey.Key
	Trail      trail
	State      state
	Reason     string
	Answer     record.Check // the last
	OwnSite    bool
	ScriptsRan bool
}

// follow finds out where some links end, and calls visit with each, by target.
func (a *auditor) follow(links *table.Sorter[link], visit func(*link, *ending) error) error {
	var sorted table.Scratch[link]
	defer sorted.Close()
	err := sorted.Add(a.ctx, links.Sorted())
	links.Close()
	if err != nil {
		return err
	}
	f := follower{auditor: a, endings: newSorter[ending](a.ctx, nil), next: newSorter[trail](a.ctx, nil)}
	defer f.endings.Close()
	defer func() { f.next.Close() }()
	err = table.Reduce(sorted.Rows(a.ctx), func(_, _ *link) {}).Each(func(first *link) error {
		return f.next.Add(&trail{Key: first.Key, Target: first.URL, At: first.URL})
	})
	for err == nil && f.next.Len() > 0 {
		err = f.advance()
	}
	if err != nil {
		return err
	}
	endings := f.endings.Sorted()
	defer endings.Close()
	return sorted.Rows(a.ctx).Each(func(row *link) error {
		end := endings.Find(row.Key)
		if end == nil {
			return cmp.Or(endings.Err(), fmt.Errorf("the audit has lost track of %s", row.URL))
		}
		return visit(row, end)
	})
}

type follower struct {
	*auditor
	next     *table.Sorter[trail]
	endings  *table.Sorter[ending]
	requests *table.Sorter[request]
}

// advance takes each trail a hop further, or asks for what that needs.
func (f *follower) advance() error {
	trails := f.next
	defer trails.Close()
	f.next, f.requests = newSorter[trail](f.ctx, nil), newSorter[request](f.ctx, nil)
	defer f.requests.Close()
	normalized, uncrawled := newSorter[trail](f.ctx, nil), newSorter[trail](f.ctx, nil)
	defer normalized.Close()
	defer uncrawled.Close()

	at := func(t *trail) string { return t.At }
	err := frontier.EachVerdict(f.ctx, f.Rules, plugins.Normalize, trails.Sorted(), at, func(t *trail, verdict plugins.Verdict) error {
		t.Key = urlkey.Of(cmp.Or(verdict.URL, t.At))
		return normalized.Add(t)
	})
	if err != nil {
		return err
	}
	known := f.known.Rows(f.ctx)
	defer known.Close()
	err = f.settleEach(normalized, func(t *trail) (*knownURL, bool, error) {
		// A site may insist on a spelling that the normalizers undo.
		if found := known.Find(t.Key); found != nil && (!t.hasVisited(t.URL) || t.At == t.URL) {
			return found, true, nil
		}
		t.Key = urlkey.Of(t.At)
		return nil, false, uncrawled.Add(t)
	})
	if err = cmp.Or(err, known.Err()); err != nil {
		return err
	}
	if err := f.settleEach(uncrawled, func(*trail) (*knownURL, bool, error) { return nil, true, nil }); err != nil {
		return err
	}
	_, err = f.ask(distinct(f.requests))
	return err
}

// settleEach settles the trails that lookUp takes.
func (f *follower) settleEach(trails *table.Sorter[trail], lookUp func(*trail) (known *knownURL, taken bool, err error)) error {
	checks, sites := f.newestChecks(), f.sites.Rows(f.ctx)
	defer checks.Close()
	defer sites.Close()
	err := trails.Sorted().Each(func(row *trail) error {
		t := *row
		known, taken, err := lookUp(&t)
		if !taken || err != nil {
			return err
		}
		return f.settle(&t, known, checks.Find(t.Key), sites.Find(t.Site()))
	})
	return cmp.Or(err, checks.Err(), sites.Err())
}

// settle gets what the crawl and the checks know of a trail's URL, and its site if that is audited. Each may be nil.
func (f *follower) settle(t *trail, known *knownURL, check *record.Check, own *site) error {
	if t.Hops == 0 {
		t.First, t.StartsAtHome = t.URL, own != nil
	}
	answer, current := f.choose(known, check)
	end := ending{OwnSite: own != nil, State: unchecked, Answer: record.Check{Key: t.Key}}
	isCrawls := known != nil && answer == &known.Check
	stands := answer != nil && (f.online == nil || current || isCrawls && f.lasts(t, known))
	switch {
	case f.Snapshot.IsPurged(t.Key):
		end.Reason = reasonPurged
	case own != nil && own.Outage != "" && (answer == nil || answer.Outcome != outcomes.Gone):
		end.Reason = own.Outage
	case own != nil && own.Outage != "": // it was gone before the bad night
		end.State, end.Reason, end.Answer = broken, describeAnswer(&answer.Attempt), *answer
		if f.online != nil && !isCrawls {
			return cmp.Or(f.requests.Add(&request{Key: t.Key, Withheld: true}), f.end(t, end))
		}
	case stands && answer.IsRedirect():
		t.UsedOld = t.UsedOld || !current
		return f.redirect(t, answer, end)
	case stands:
		end.Answer, end.ScriptsRan = *answer, isCrawls && known.ScriptsRan
		end.State, end.Reason = judgeAnswer(answer, end.OwnSite, f.isLocked(answer))
	case own == nil && known == nil && (f.online == nil || !f.online.External):
		end.Reason = reasonExternal
	case f.online == nil:
		end.Reason = reasonNotAsked
	default:
		return cmp.Or(f.requests.Add(requestFor(t.Key, known)), f.next.Add(t))
	}
	return f.end(t, end)
}

// choose gives the answer that counts, or nil, and whether it is of this run.
func (f *follower) choose(known *knownURL, check *record.Check) (_ *record.Check, current bool) {
	switch {
	case known == nil && (check == nil || check.OfPage && !f.isCurrent(check)):
		return nil, false
	case known == nil:
		return check, f.isCurrent(check)
	case check == nil || check.OfPage && isSuccess(&known.Attempt):
		return &known.Check, known.Fresh
	case known.Outcome == outcomes.Gone && saysNothing(check):
		return &known.Check, known.Fresh || f.isCurrent(check)
	case known.Time > check.Time && (known.Fresh || !f.isCurrent(check)):
		return &known.Check, known.Fresh
	}
	return check, f.isCurrent(check)
}

// lasts tells whether an answer from an earlier run is believed until the crawl asks again.
func (f *follower) lasts(t *trail, known *knownURL) bool {
	return isSuccess(&known.Attempt) || known.IsRedirect() && !t.AskAll
}

func (f *follower) isLocked(answer *record.Check) bool {
	return answer.Anonymous && f.hosts.For(answer.URL).HasCredentials()
}

func (f *follower) redirect(t *trail, answer *record.Check, end ending) error {
	wantsCookie := answer.Code == outcomes.CodeSetsCookie
	t.NeedsSession = t.NeedsSession || answer.Outcome == outcomes.RedirTemp && f.isLocked(answer)
	end.Answer = *answer
	switch {
	case !strings.HasPrefix(answer.Redirect, "http://") && !strings.HasPrefix(answer.Redirect, "https://"):
		end.State = sound // it hands over to another program
	case t.hasVisited(t.URL) && (t.SetsCookie || wantsCookie):
		end.Reason = "its redirects go round in a loop, perhaps for want of the cookie that they set"
	case t.hasVisited(t.URL):
		end.State, end.Reason = broken, "the redirects go round in a loop"
	case t.Hops == urlrules.MaxRedirects:
		end.State, end.Reason = broken, fmt.Sprintf("its redirects do not end within %d hops", urlrules.MaxRedirects)
	default:
		next := *t
		next.At = answer.Redirect
		if at, fragment, found := strings.Cut(answer.Redirect, "#"); found {
			next.At, next.Fragment = at, "#"+fragment
		}
		next.Visited, next.Hops = t.Visited+t.URL+" ", t.Hops+1
		next.SetsCookie = t.SetsCookie || wantsCookie
		return f.next.Add(&next)
	}
	return f.end(t, end)
}

// end starts a trail anew if it could give a finding by redirects that may have been mended since.
func (f *follower) end(t *trail, end ending) error {
	if f.online != nil && t.UsedOld && !t.AskAll && (end.State == broken || t.Hops >= 2 || t.Fragment != "") {
		return f.next.Add(&trail{Key: urlkey.Of(t.Target), Target: t.Target, At: t.Target, AskAll: true})
	}
	if end.State == sound && t.NeedsSession {
		end.State, end.Reason = unchecked, "it redirects a visitor without credentials, as the audit is for what the crawl has not fetched"
	}
	end.Key, end.Trail = urlkey.Of(t.Target), *t
	return f.endings.Add(&end)
}
