package outcomes

// The codes that say why a fetch ended as it did. Programs test these; the reason beside them is for people.

// The ways in which a stored page is lost.
const (
	CodeNotFound    = "not_found"
	CodeRobotsRule  = "robots_rule"
	CodeNoIndex     = "noindex"
	CodeEmpty       = "empty"
	CodeDeadEnd     = "dead_end"
	CodePlaceholder = "placeholder"
)

// The codes of answers that are believed.
const (
	CodeReplaced   = "replaced"    // the page has kept little of its stored text
	CodeSetsCookie = "sets_cookie" // a redirect that may answer differently the second time
)

// The ways in which a request fails.
const (
	CodeStatus         = "http_status"
	CodeTimeout        = "timeout"
	CodeConnection     = "connection"
	CodeDNS            = "dns"
	CodeCertificate    = "certificate"
	CodeProxy          = "proxy"
	CodePrivateAddress = "private_address"
	CodeBadURL         = "bad_url"
	CodeBadAnswer      = "bad_answer"
	CodeCutOff         = "cut_off"
	CodeTooLarge       = "too_large"
	CodeRedirectLoop   = "redirect_loop" // or too many hops
	CodeRenderFailed   = "render_failed"
	CodeNoBrowser      = "no_browser" // and the crawl holds a rendered page
	CodeLoginRequired  = "login_required"
)

// The URLs that are denied because their host is crawled with a login.
const (
	CodeLogout    = "logout"
	CodeLoginPage = "login_page"
)

// The failures for which the URL itself was never asked for.
const (
	CodePutOff            = "put_off"
	CodeRobotsUnreachable = "robots_unreachable"
)

// IsSiteWide tells whether a failure says nothing about its URL, and only about the site.
func IsSiteWide(code string) bool { return code == CodePutOff || code == CodeRobotsUnreachable }

var losses = map[string]string{
	CodeNotFound:    "a 404 or 410",
	CodeRobotsRule:  "a robots.txt rule",
	CodeNoIndex:     "a page that says noindex",
	CodeEmpty:       "an empty page",
	CodeDeadEnd:     "a permanent redirect that leads to no page of the crawl",
	CodePlaceholder: "one and the same page, such as a maintenance or login page",
}

// DescribeLoss words the code of a loss. It gives "" for any other code.
func DescribeLoss(code string) string { return losses[code] }
