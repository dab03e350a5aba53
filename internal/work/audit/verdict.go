package audit

import (
	"cmp"
	"net/http"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

// A state is what is known of where a link leads.
type state int32

const (
	sound state = iota
	broken
	unchecked
)

// The reasons for which a URL is not asked for.
const (
	reasonExternal = "it is on another site, which only an audit with external asks"
	reasonNotAsked = "neither the crawl nor an audit has asked for it"
	reasonHeld     = "most of its site seems lost, so the site's answers are held and not believed"
	reasonDown     = "its site seems to be down, since most of its pages failed at the last attempt"
	reasonPurged   = "its domain has been purged"
)

// saysNothing tells an answer that is about the site or the network, and not about the URL.
func saysNothing(answer *record.Check) bool {
	switch answer.Code {
	case outcomes.CodePrivateAddress, outcomes.CodeProxy:
		return true
	}
	return answer.Outcome == outcomes.Held || outcomes.IsSiteWide(answer.Code)
}

func isSuccess(answer *record.Attempt) bool {
	return answer.Outcome == outcomes.Success || answer.Outcome == outcomes.NotModified
}

// isChangedPage tells a check that holds a later version of one of the crawl's pages.
func isChangedPage(check *record.Check) bool {
	return check.OfPage && check.Outcome == outcomes.Success
}

// judgeAnswer judges an answer that is no redirect. locked says that it was asked for without its host's credentials.
func judgeAnswer(answer *record.Check, ownSite, locked bool) (state, string) {
	status, reason := int(answer.HTTPStatus), describeAnswer(&answer.Attempt)
	switch {
	case isSuccess(&answer.Attempt):
		return sound, ""
	case answer.HostAbsent && !ownSite:
		return broken, reason
	case saysNothing(answer), answer.Outcome == outcomes.Denied, answer.Code == outcomes.CodeLoginRequired:
		return unchecked, reason
	case answer.Outcome == outcomes.Gone, answer.Code == outcomes.CodeRedirectLoop:
		return broken, reason
	case status/100 == 2: // the body was too large or too slow, or could not be rendered
		return sound, ""
	case status == http.StatusTooManyRequests:
		return unchecked, reason
	case locked && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		return unchecked, reason + ", since the audit asks without credentials for what the crawl has not fetched"
	case !ownSite && (status/100 == 4 || status == http.StatusServiceUnavailable || status >= 600 || answer.Code == outcomes.CodeTimeout):
		return unchecked, reason + ", which may be how that site treats robots"
	}
	return broken, reason
}

func describeAnswer(answer *record.Attempt) string {
	switch {
	case answer.IsRedirect():
		return "it redirects to " + answer.Redirect
	case answer.Outcome == outcomes.Held:
		return reasonHeld
	case answer.Outcome == outcomes.Denied:
		return "it is forbidden: " + cmp.Or(answer.Reason, "robots.txt")
	}
	return cmp.Or(answer.Reason, answer.Outcome)
}
