package plans

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/diagnostics"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// plainHeader matches the standard headers that hold no credential.
var plainHeader = regexp.MustCompile(`(?i)^(accept(-\w+)?|cache-control|content-type|dnt|from|host|origin|pragma|referer|user-agent)$`)

// isCredential tells whether the setting's value must be neither printed nor stored.
func (s *settingReader) isCredential() bool {
	if s.allowed&onSecret == 0 || s.isPassThrough {
		return false
	}
	isWebhook := s.path == "notify.url" || s.owner == "notify" && s.leaf == "url" // its path is often its key
	return s.isHeader() && !plainHeader.MatchString(s.leaf) || isWebhook || s.leaf == "etcd_user" || s.hasSecretName()
}

func (s *settingReader) hasSecretName() bool {
	isSession := s.field.Key == "cookies" || strings.HasSuffix(s.path, ".login.form."+s.leaf) && credential.IsFormSecret(s.leaf)
	return isSession || credential.IsName(s.leaf)
}

func (s *settingReader) isHeader() bool { return strings.HasSuffix(s.path, "headers."+s.leaf) }

// checkCredential notes the credential in a scalar, and warns if the plan spells it out.
func (s *settingReader) checkCredential(node *yamltree.Node) {
	if s.isCredential() {
		s.credentials[node.Text] = true
	} else if login := credential.Login(node.Text); login != "" && s.allowed&onSecret != 0 && !s.isPassThrough {
		_, password, _ := strings.Cut(login, ":")
		s.credentials[login], s.credentials[password] = true, true
	}
	text, isText := node.Value.(string)
	named := s.allowed&onSecret != 0 && text != "" && (s.hasSecretName() || s.isHeader() && credential.IsHeader(s.leaf, text))
	if isText && !s.literal && (named || strings.Contains(text, "://") && credential.Hide(text) != text) {
		s.warn(node.At, diagnostics.ClearSecret, s.name()+" seems to hold a secret in the clear, which anyone who sees the plan can read",
			"write ${{ secrets.NAME }} in its place, and set the environment variable NAME")
	}
}

// checkSharedHeaders refuses a credential among the headers that go to every host.
func (c buildContext) checkSharedHeaders(headers any, places settings.Places) {
	if later, ok := headers.(*deferred); ok && later.deps&onSecret != 0 {
		problem := sharedCredential("Authorization", places.Nearest("http.headers"))
		problem.What = "http.headers holds a secret, and would go to every host that a link or redirect leads to"
		c.add(problem)
	}
	for name, value := range asValues(headers) {
		if credential.IsHeader(name, formatValue(value)) || dependenciesOf(value)&onSecret != 0 {
			c.add(sharedCredential(name, places.Nearest("http.headers."+name)))
		}
	}
}

func sharedCredential(header string, at schema.Position) schema.Problem {
	fix := fmt.Sprintf(`name the host that it is for: http: {hosts: {wiki.example.org: {headers: {%s: "${{ secrets.NAME }}"}}}}`, header)
	if strings.EqualFold(header, "Proxy-Authorization") {
		fix += "; a proxy's login goes in the URL of http.proxy"
	}
	return schema.Problem{
		At: at, Code: "shared-credential", Fix: fix,
		What: fmt.Sprintf("the header %s holds a credential, and would go to every host that a link or redirect leads to", header),
	}
}

// noteOrigins remembers what an expression made a text of, so that a var is still found in toBase64(vars.login).
func (l *loader) noteOrigins(result any, names schema.Values) {
	if text, isText := result.(string); isText && len(l.plan.recipe.Vars) > 0 {
		inputs := slices.DeleteFunc(textsOf(names), func(input string) bool { return input == text })
		if len(inputs) == len(textsOf(names)) { // otherwise it has only picked one of them
			l.origins[text] = append(l.origins[text], inputs...)
		}
	}
}

// minSecret is the length from which a text can be told from the words of a message.
const minSecret = 6

// findSecretVars finds the vars, given from outside, that end up in a credential. They are then treated as secrets.
func (l *loader) findSecretVars() {
	credentials := slices.Collect(maps.Keys(l.credentials))
	for i := 0; i < len(credentials); i++ {
		for text, inputs := range l.origins {
			if isPartOf(text, credentials[i]) {
				credentials = append(credentials, inputs...)
				delete(l.origins, text)
			}
		}
	}
	for name := range l.plan.recipe.Vars {
		parts := textsOf(l.plan.vars[name])
		if number, isNumber := l.plan.vars[name].(int); isNumber {
			parts = []string{fmt.Sprint(number)}
		}
		for _, part := range parts {
			if slices.ContainsFunc(credentials, func(whole string) bool { return isPartOf(part, whole) }) {
				l.plan.secretVars[name] = append(l.plan.secretVars[name], part)
			}
		}
		for _, part := range l.plan.secretVars[name] {
			if len(part) >= minSecret {
				l.plan.secrets.remember(part)
			}
		}
	}
}

// isPartOf takes a short text for a part of another only if it is a whole word of it.
func isPartOf(part, whole string) bool {
	if len(part) >= minSecret {
		return strings.Contains(whole, part)
	}
	words := strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(" =:;", r) })
	return part != "" && (part == whole || slices.Contains(words, part))
}

// maskVars hides the credentials that vars have brought into a value.
func (p *Plan) maskVars(text string) string {
	for _, parts := range p.secretVars {
		if slices.ContainsFunc(parts, func(part string) bool { return isPartOf(part, text) }) {
			return credential.Mask
		}
	}
	return text
}

// RedactedVars gives the vars that were set from outside, as they may be printed or stored.
func (p *Plan) RedactedVars() map[string]string {
	vars := map[string]string{}
	for name, value := range p.recipe.Vars {
		vars[name] = p.Redact(value)
		if p.secretVars[name] != nil || credential.IsName(name) {
			vars[name] = credential.Mask
		}
	}
	return vars
}
