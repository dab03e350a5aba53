package fetcher

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/crawlplan/crawlplan/internal/base/credential"
)

const (
	minPassword    = 6  // a shorter one occurs in pages by chance
	minMixedToken  = 8  // of letters and digits
	minWordlike    = 12 // from this length, a value is no ordinary word
	minRandomValue = 16 // from this length, letters and digits are a token under any name
	maxTokens      = 64 // a site may renew its cookie with each answer
)

var (
	sessionName = regexp.MustCompile(`(?i)sess|sid$|token|auth|login|logged|jwt|remember|ticket|^sso`)
	// The values of these cookies, and those that are URLs, are parts of the site's links, which masking would break.
	settingName = regexp.MustCompile(`(?i)(tenant|org|organi[sz]ation|space|project|team|version|build|lang|locale|theme|user_?name)[-_]?(id)?$`)
	urlValue    = regexp.MustCompile(`^https?://|^/[^A-Z+]*$|^/[a-z]{3,}/`)

	// headerLabel matches what is not secret in a credential's header: its scheme, and the names of its parameters.
	headerLabel = regexp.MustCompile(`^\w+ +|[\w-]+=([^=])`)
	plainWord   = regexp.MustCompile(`^\pL\p{Ll}*$`)
	pathSession = regexp.MustCompile(`(?i);jsessionid=[^/?#;]*`)
	jsonString  = regexp.MustCompile(`"(\w+)"\s*:\s*"([^"]*)"`)
	textualType = regexp.MustCompile(`(?i)^$|^text/|json|xml\b|yaml|javascript|urlencoded`)
)

// secrets is what would let a reader of the crawl into a site, should the site repeat it in an answer.
// A nil one hides nothing.
type secrets struct {
	mu     sync.Mutex
	given  []secret // by the plan
	tokens []secret // from cookies and storage, the latest last
}

// secretsIn gives those of a host's headers, or nil.
func secretsIn(headers map[string]string) *secrets {
	s := &secrets{}
	for name, value := range headers {
		switch {
		case strings.EqualFold(name, "Cookie"):
			for pair := range strings.SplitSeq(value, ";") {
				name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
				s.addCookie(&http.Cookie{Name: name, Value: value, HttpOnly: true})
			}
		case credential.IsHeader(name, value):
			for part := range strings.FieldsSeq(headerLabel.ReplaceAllString(strings.TrimSpace(value), " $1")) {
				s.addPassword(strings.Trim(part, `",;`))
			}
			_, password, _ := (&http.Request{Header: http.Header{"Authorization": {value}}}).BasicAuth()
			s.addPassword(password)
		}
	}
	if all := s.all(); len(all) > 0 {
		return &secrets{given: all}
	}
	return nil
}

// addPasswords takes those that can be told by their fields' names.
func (s *secrets) addPasswords(form map[string]string) {
	for name, value := range form {
		if credential.IsFormSecret(name) {
			s.addPassword(value)
		}
	}
}

func (s *secrets) addPassword(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isWord := len(value) < minWordlike && plainWord.MatchString(value)
	switch {
	case value == "" || indexOf(s.given, value) >= 0:
	case isWord || len(value) < minPassword: // hiding it everywhere would spoil the pages, and give it away
		s.given = append(s.given, newLabelledSecret(value))
	default:
		s.given = append(s.given, newSecret(value))
	}
}

func indexOf(list []secret, value string) int {
	return slices.IndexFunc(list, func(s secret) bool { return s.value == value })
}

func (s *secrets) addCookie(cookie *http.Cookie) {
	value := strings.Trim(cookie.Value, `"`)
	if plain, err := url.PathUnescape(value); err == nil && isPrintableASCII(plain) {
		value = plain
	}
	isRandom := len(value) >= minRandomValue && isMixed(value)
	if sessionName.MatchString(cookie.Name) || (cookie.HttpOnly || isRandom) && !settingName.MatchString(cookie.Name) {
		s.addToken(value)
	}
}

func isPrintableASCII(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}

func isMixed(value string) bool {
	return strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
}

// addStorage takes the tokens that a script has stored, by themselves or in JSON.
func (s *secrets) addStorage(storage Storage) {
	for _, items := range []map[string]string{storage.Local, storage.Session} {
		for name, value := range items {
			for _, match := range jsonString.FindAllStringSubmatch(value, maxTokens) {
				if credential.IsName(match[1]) {
					s.addToken(match[2])
				}
			}
			if sessionName.MatchString(name) && len(value) <= maxCookieSize {
				s.addToken(strings.Trim(value, `"`))
			}
		}
	}
}

// addToken leaves out values such as "true" and "/home", which are no tokens.
func (s *secrets) addToken(value string) {
	if len(value) < minMixedToken || len(value) < minWordlike && !isMixed(value) || urlValue.MatchString(value) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := indexOf(s.tokens, value); i >= 0 {
		known := s.tokens[i]
		s.tokens = append(slices.Delete(s.tokens, i, i+1), known)
		return
	}
	s.tokens = append(s.tokens[max(len(s.tokens)+1-maxTokens, 0):], newSecret(value))
}

func (s *secrets) all() []secret {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.given, s.tokens)
}

func (s *secrets) mask(text []byte) []byte {
	for _, secret := range s.all() {
		text = secret.mask(text)
	}
	return text
}

func (s *secrets) maskText(text string) string {
	if s == nil {
		return text
	}
	return string(s.mask([]byte(text)))
}

func (s *secrets) maskHeader(header http.Header) {
	if s == nil {
		return
	}
	for name, values := range header {
		for i := range values {
			if name == "Location" {
				values[i] = pathSession.ReplaceAllString(values[i], "")
			}
			values[i] = s.maskText(values[i])
		}
	}
}

// maskBody leaves other types than text alone, which a change of length would break.
func (s *secrets) maskBody(contentType string, body []byte) []byte {
	if s == nil || !textualType.MatchString(contentType) || bytes.IndexByte(body, 0) >= 0 {
		return body
	}
	return s.mask(body)
}

// Mask hides the site's credentials in text that was read from Stream. Body and Header come with them hidden.
func (r *Response) Mask(text string) string { return r.secrets.maskText(text) }
