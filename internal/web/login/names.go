package login

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
)

const logoutWord = `(?:log|sign)[-_ ]?(?:out|off)`

var (
	logoutAction = regexp.MustCompile(`(?i)^(?:(?:[\w-]+:)?(?:user|do|account|customer|session)?[-_.]?` + logoutWord + `|abmelden|d[eé]connexion|end[-_]?session)$`)
	logoutName   = regexp.MustCompile(`(?i)^(?:(?:btn|button|link|nav|menu|js|user)[-_]+)?` + logoutWord + `(?:[-_]*(?:btn|button|link))?$`)
	// logoutLabel allows the user's name only in brackets, since "Logout settings" is a page like any other.
	logoutLabel = regexp.MustCompile(`(?i)^[^\pL\pN]*(?:` + logoutWord + `(?: now| everywhere| of all .*)?|(?:log|sign) me out|abmelden|ausloggen|(?:se )?d[eé]connecter|d[eé]connexion|` +
		`cerrar sesi[oó]n|terminar sessão|disconnetti|uitloggen|afmelden|logga ut|logg ut|log ud|kirjaudu ulos|wyloguj(?: się)?|odhlásit(?: se)?|выйти|` +
		`ログアウト|退出登录|登出|로그아웃)\s*(?:[(\[].*[)\]])?[^\pL\pN]*$`)
	loginAction = regexp.MustCompile(`(?i)^(?:[\w-]+:|wp-)?(?:user|do|service)?[-_.]?(?:(?:log|sign)[-_ ]?(?:in|on|up)|sso|saml2?|auth|authorize|authenticate|register|anmelden|connexion)$`)
	// passingParameter matches what differs between two links to one logout.
	passingParameter = regexp.MustCompile(`(?i)token|nonce|csrf|hash|sess|^sid$|^sectok$|return|redirect|^next$|^continue$|destination|^back`)
	// dispatchers are the parameters by which one script picks among its pages.
	dispatchers = []string{"action", "act", "a", "cmd", "do", "mode", "op", "task", "title", "route", "r", "page", "view"}
)

// IsLogoutURL guesses from its spelling whether a URL ends a session, as /users/sign_out and /?action=logout do.
func IsLogoutURL(address string) bool {
	return hasAny(address, "out", "off", "abmelden", "connexion", "session") && names(address, logoutAction)
}

// IsLoginURL guesses from its spelling whether a URL asks for a login.
func IsLoginURL(address string) bool {
	return hasAny(address, "log", "sign", "sso", "saml", "auth", "register", "anmelden", "connexion") && names(address, loginAction)
}

// hasAny spares most of a page's links from being parsed.
func hasAny(address string, parts ...string) bool {
	address = strings.ToLower(address)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(address, part) })
}

// names tells whether the last part of a URL's path, or its query, names an action.
func names(address string, action *regexp.Regexp) bool {
	parsed, err := parseWithRoute(address)
	if err != nil {
		return false
	}
	last, _, _ := strings.Cut(path.Base(parsed.Path), ";")
	if action.MatchString(strings.TrimSuffix(last, path.Ext(last))) {
		return true
	}
	for name, values := range parsed.Query() {
		if action.MatchString(name) || slices.Contains(dispatchers, strings.ToLower(name)) && action.MatchString(path.Base(values[0])) {
			return true
		}
	}
	return false
}

// parseWithRoute takes the route of a site that scripts draw, as in /#/logout, for more of the path.
func parseWithRoute(address string) (*url.URL, error) {
	document, route := urlkey.CutRoute(address)
	if route = strings.TrimLeft(route, "#!/"); route != "" {
		document, _, _ = strings.Cut(document, "?")
		document += "%23/" + route
	}
	return url.Parse(document)
}

func isLogoutLabel(label string) bool {
	return label != "" && len(label) < 80 && logoutLabel.MatchString(label)
}

func isLogoutName(name string) bool {
	return hasAny(name, "out", "off") && logoutName.MatchString(name)
}

// PageKey is the same for the links to one page of a host, whatever token or way back each of them carries.
func PageKey(address string) string {
	parsed, err := parseWithRoute(address)
	if err != nil {
		return address
	}
	query := parsed.Query()
	for name := range query {
		if passingParameter.MatchString(name) {
			delete(query, name)
		}
	}
	place, _, _ := strings.Cut(parsed.Path, ";")
	return strings.TrimSuffix(place, "/") + "?" + query.Encode()
}

// SamePage tells whether address is the page at known, perhaps with more parameters, such as the way back.
func SamePage(known, address string) bool {
	a, errA := parseWithRoute(known)
	b, errB := parseWithRoute(address)
	if errA != nil || errB != nil || !strings.EqualFold(a.Hostname(), b.Hostname()) {
		return false
	}
	pathA, queryA, _ := strings.Cut(PageKey(known), "?")
	pathB, _, _ := strings.Cut(PageKey(address), "?")
	wanted, _ := url.ParseQuery(queryA)
	for name, values := range wanted {
		if b.Query().Get(name) != values[0] {
			return false
		}
	}
	return pathA == pathB
}
