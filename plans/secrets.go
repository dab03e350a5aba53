package plans

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/schema"
)

// secrets reads a plan's secrets from the environment, and knows the forms in which they must not be printed.
type secrets struct {
	names map[string]schema.Position // where each is first read

	mutex    sync.Mutex
	forms    map[string]bool
	replacer *strings.Replacer // nil once forms has grown
}

// unsetSecret is the error for a secret that a step needs and the environment lacks.
type unsetSecret struct {
	name string
	at   schema.Position
}

func (u unsetSecret) Error() string {
	return fmt.Sprintf("%s: secrets.%s is not set: put it in the environment variable %[2]s", u.at, u.name)
}

func (s *secrets) read(name string, at schema.Position) (string, error) {
	value := os.Getenv(name)
	if value == "" { // CI systems give a secret that they withhold as an empty one
		return "", unsetSecret{name, at}
	}
	s.remember(value)
	return value, nil
}

// remember adds a secret, or a value computed from one, as it stands and as errors and URLs spell it.
func (s *secrets) remember(value string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if value == "" || s.forms[value] {
		return
	}
	quoted := strconv.Quote(value)
	for _, form := range []string{
		value, strings.TrimSpace(value), quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value),
		base64.StdEncoding.EncodeToString([]byte(value)),
	} {
		s.forms[form] = true
	}
	for line := range strings.Lines(value) { // a program's output is logged line by line
		if line = strings.TrimSpace(line); len(line) >= minSecret {
			s.forms[line] = true
		}
	}
	delete(s.forms, "")
	s.replacer = nil
}

// Redact hides the values of the plan's secrets in text, and the passwords in URLs.
func (p *Plan) Redact(text string) string {
	s := p.secrets
	for name := range s.names {
		s.remember(os.Getenv(name))
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.replacer == nil {
		var pairs []string
		longestFirst := func(a, b string) int { return len(b) - len(a) }
		for _, form := range slices.SortedFunc(maps.Keys(s.forms), longestFirst) {
			pairs = append(pairs, form, credential.Mask)
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return credential.Hide(s.replacer.Replace(text))
}
