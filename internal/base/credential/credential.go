// Package credential recognizes credentials, and keeps the logins in URLs out of what is printed or stored.
package credential

import (
	"regexp"
	"strings"
)

// Mask is shown in the place of a secret.
const Mask = "***"

var (
	secretName   = regexp.MustCompile(`(?i)(authorization|cookie|passw(or)?d|passphrase|secret|token|(api|access|secret|private)[-_]?key|credentials?)$`)
	secretHeader = regexp.MustCompile(`(?i)authoriz|authent|auth([^o]|$)|cookie|passw(or)?d|passphrase|secret|token|credential|` +
		`jwt|bearer|[cx]srf|session([-_]?id)?$|bypass|(api|access|app|private|license|subscription)[-_]?key|[-_]key$`)
	formSecret = regexp.MustCompile(`(?i)pass|pwd|(^|[^a-z])(pw|pin|otp|key)($|[^a-z])|secret|token|kennwort|senha|contrase`)
	authScheme = regexp.MustCompile(`(?i)^\s*(basic|bearer|digest|token|apikey|negotiate|ntlm) +\S`)
)

// IsName tells whether the name of a var or setting is that of a credential.
func IsName(name string) bool { return secretName.MatchString(name) }

// IsFormSecret tells whether a login form's field takes a password or the like, by its name.
func IsFormSecret(name string) bool { return formSecret.MatchString(name) }

// IsHeader tells whether a header is a credential, by its name or by the form of its value.
func IsHeader(name, value string) bool {
	return secretHeader.MatchString(name) || authScheme.MatchString(value)
}

// Each pattern has the login in its last group.
const (
	// wellFormed is the user information of a URL, which ends at the authority's last @.
	wellFormed = `((?:^|[:\s"'<=,;(])//|(?i:https?):[/\\]+)([^\s/\\?#"<>,;|:]*(?::[^\s/\\?#"<>]*)?)@`
	// unescaped has a space, /, ? or # in its password, so that a parser would take the password for a bad port.
	unescaped = `(://)([^\s/?#@:\["<>]*:(?:[^\d\s]|\d+[^\d\s/?,;:."'<>)])[^\t\n@]*(?:@[^\s/@]*)*)@`
	// schemeless stands in a URL whose scheme is left out or mistyped.
	schemeless = `((?:^|[\s"'<])(?:\w+:/|\w+//)?)(\w[^\s/:"]*:[^\s/"][^\s"]*)@`
)

var (
	anyLogin     = regexp.MustCompile(wellFormed)
	leadingLogin = regexp.MustCompile(`^(\s*(?:[A-Za-z][\w+.-]*:)?//|\s*(?i:https?):[/\\]+)([^/\\?#]*)@`)
	typedLogins  = []*regexp.Regexp{regexp.MustCompile(unescaped), anyLogin, regexp.MustCompile(schemeless)}
	brokenLogin  = regexp.MustCompile(`^\W*(?:\w*` + unescaped + `|` + schemeless + `)`)
	// xpathStep starts what looks like a login in //a[@rel].
	xpathStep = regexp.MustCompile(`^[\w*-]+(::[\w*-]+)?(\(\))?\[`)
)

// Login gives the user and password at the start of a URL, as they are written, or "".
func Login(url string) string {
	if strings.IndexByte(url, '@') < 0 {
		return ""
	}
	if match := leadingLogin.FindStringSubmatch(url); match != nil {
		return match[2]
	}
	return ""
}

// Strip gives a URL without its user and password. They are never sent, so it names the same page.
func Strip(url string) string {
	if strings.IndexByte(url, '@') < 0 {
		return url
	}
	return leadingLogin.ReplaceAllString(url, "$1")
}

// StripAll is Strip for every URL in a text, such as a header.
func StripAll(text string) string {
	if strings.IndexByte(text, '@') < 0 {
		return text
	}
	return anyLogin.ReplaceAllString(text, "$1")
}

// HasBrokenLogin tells whether a line starts with a URL whose password Strip would miss, because the URL is malformed.
func HasBrokenLogin(line string) bool {
	return strings.IndexByte(line, '@') >= 0 && brokenLogin.MatchString(StripAll(line))
}

// Hide masks the password of each URL in a message, even of a malformed one. A user with no password may be a token,
// and is masked too.
func Hide(text string) string {
	if strings.IndexByte(text, '@') < 0 {
		return text
	}
	for _, pattern := range typedLogins {
		text = pattern.ReplaceAllStringFunc(text, func(found string) string {
			match := pattern.FindStringSubmatch(found)
			switch user, _, hasPassword := strings.Cut(match[2], ":"); {
			case user == "mailto", !strings.Contains(match[1], ":") && xpathStep.MatchString(match[2]):
				return found
			case hasPassword:
				return match[1] + user + ":" + Mask + "@"
			}
			return match[1] + Mask + "@"
		})
	}
	return text
}
