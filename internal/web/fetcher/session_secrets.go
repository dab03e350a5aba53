package fetcher

import (
	"bytes"
	"html"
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
	minPassword    = 6
	minCookieValue = 12
	maxSecrets     = 64 // a site may renew its cookie with each answer
)

var (
	sessionCookie = regexp.MustCompile(`(?i)sess|sid$|token|auth|login|logged|jwt|remember|ticket|^sso`)
	pathSession   = regexp.MustCompile(`(?i);jsessionid=[^/?#;]*`)
	jsonString    = regexp.MustCompile(`"(\w+)"\s*:\s*"([^"]*)"`)
	textualType   = regexp.MustCompile(`(?i)^$|^text/|json|xml\b|javascript`)
)

// secrets is what would let a reader of the crawl into a session, should the site repeat it in an answer.
// A plain word is not among them: hiding it would spoil the pages, and give it away.
type secrets struct {
	mu        sync.Mutex
	passwords []string
	tokens    []string // of cookies and storage, the latest last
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
	isWord := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) })
	if len(value) >= minPassword && !isWord && !slices.Contains(s.passwords, value) {
		s.passwords = append(s.passwords, slices.Compact([]string{value, url.QueryEscape(value), html.EscapeString(value)})...)
	}
}

func (s *secrets) addCookie(cookie *http.Cookie) {
	value := strings.Trim(cookie.Value, `"`)
	if len(value) < minCookieValue || !cookie.HttpOnly && !sessionCookie.MatchString(cookie.Name) {
		return
	}
	s.addToken(value)
}

// addStorage takes the tokens that a script has stored, by themselves or in JSON.
func (s *secrets) addStorage(storage Storage) {
	for _, items := range []map[string]string{storage.Local, storage.Session} {
		for name, value := range items {
			for _, match := range jsonString.FindAllStringSubmatch(value, maxSecrets) {
				if credential.IsName(match[1]) && len(match[2]) >= minCookieValue {
					s.addToken(match[2])
				}
			}
			if sessionCookie.MatchString(name) && len(value) >= minCookieValue {
				s.addToken(strings.Trim(value, `"`))
			}
		}
	}
}

func (s *secrets) addToken(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokens = append(slices.DeleteFunc(s.tokens, func(known string) bool { return known == value }), value)
	s.tokens = s.tokens[max(len(s.tokens)-maxSecrets, 0):]
}

func (s *secrets) all() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.passwords, s.tokens)
}

func (s *secrets) maskText(text string) string {
	for _, secret := range s.all() {
		text = strings.ReplaceAll(text, secret, credential.Mask)
	}
	return text
}

func (s *secrets) maskHeader(header http.Header) {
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
	if !textualType.MatchString(contentType) || bytes.IndexByte(body, 0) >= 0 {
		return body
	}
	for _, secret := range s.all() {
		if bytes.Contains(body, []byte(secret)) {
			body = bytes.ReplaceAll(body, []byte(secret), []byte(credential.Mask))
		}
	}
	return body
}
