package loss

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
)

// ConfirmRuns is the number of runs in which a site-wide loss must be seen before it is believed.
const ConfirmRuns = 3

// A verdict is what becomes of a site's lost answers.
type verdict int

const (
	believed  verdict = iota // they are a minority, so this is ordinary change
	confirmed                // they are most of the site, and have lasted or were accepted
	held
	undecided // probes are to be asked for first
)

// judge gives a site's verdict, and brings its state up to date unless that is undecided.
func (r *Review) judge(ctx context.Context, site *siteAnswers, state *record.Site, taker censusTaker, probes *table.Sorter[frontier.Pick]) (verdict, error) {
	if r.Recrawl.Confirm == 0 || r.Snapshot.Accepted.Covers(r.Run, site.URL) {
		state.Release()
		return confirmed, nil
	}
	answers := site.Due.plus(site.Probed)
	judgedTonight := state.HeldSince != 0 && state.LastRun == r.Run
	state.Answered = state.HeldSince != 0 && (state.Answered || answers.Good > 0)
	switch {
	case state.Confirmed && (judgedTonight || !state.Answered):
		return confirmed, nil
	case judgedTonight && site.Recovered == 0:
		return held, nil
	case state.Confirmed, site.Recovered > 0:
		state.Release()
	}

	p, decided, err := r.poll(ctx, site, state, taker, probes)
	if !decided {
		return undecided, err
	}
	switch {
	case p.mostlyLost():
		return r.hold(site, state), nil
	case answers.Lost > 0: // so the site was polled, and is sound
		state.Release()
	case state.HeldSince != 0 && answers.Good == 0:
		return held, nil
	}
	return believed, nil
}

// poll gathers what is known of a site. If that is too little, it adds probes, and decided is false.
func (r *Review) poll(ctx context.Context, site *siteAnswers, state *record.Site, taker censusTaker, probes *table.Sorter[frontier.Pick]) (p poll, decided bool, err error) {
	p = poll{due: site.Due, probed: site.Probed, probes: site.Probes}
	answers := site.Due.plus(site.Probed)
	doubted := answers.Lost > 0 || site.Replaced > 0
	// On a held site, even the 404 of a URL that was gone before would be held.
	hasOpenAnswers := site.New > 0 || site.StillMissing > 0 && state.HeldSince != 0
	if site.Due.clearlyGood() || !doubted && (!hasOpenAnswers || answers.Good > 0) {
		return p, true, nil
	}
	others, err := taker.take(site.Key)
	if err != nil {
		return p, false, err
	}
	p.due, p.unasked = p.due.plus(others.earlier), others.unasked

	wanted := 0
	switch {
	case !r.MayProbe(site.URL) || p.isSettled():
	case answers.Lost > 0:
		wanted = p.moreProbes()
	case doubted:
		// A page whose text is replaced may be a placeholder, which only other pages can show.
		if !p.due.plus(p.probed).clearlyGood() && p.probes < firstProbes {
			wanted = p.moreProbes()
		}
	case p.probes == 0 && state.HeldSince != 0:
		wanted = firstProbes // the pages that have answered so far may be those that the outage spared
	case p.probes == 0 && p.due.total() == 0 && (others.anyDue || site.newPagesLookWrong()):
		wanted = 1 // new URLs cannot show that their site is down, and one stored page can
	}
	if wanted == 0 {
		return p, true, nil
	}
	added, err := r.addProbes(ctx, others.sample, wanted, probes)
	return p, !added && err == nil, err
}

// hold counts this run towards a site-wide loss, and believes that once it has lasted.
func (r *Review) hold(site *siteAnswers, state *record.Site) verdict {
	now := r.Now.UnixMilli()
	if state.Answered && site.StillLost == 0 { // these are other pages than those that were held
		state.Release()
	}
	state.HeldSince = cmp.Or(state.HeldSince, now)
	state.Answered = state.Answered || site.Due.plus(site.Probed).Good > 0
	state.Code = cmp.Or(site.Code, state.Code)
	state.Runs, state.LastRun = state.Runs+1, r.Run
	state.Confirmed = state.Runs >= ConfirmRuns && now-state.HeldSince >= r.Recrawl.Confirm.Milliseconds()
	if state.Confirmed {
		return confirmed
	}
	return held
}
