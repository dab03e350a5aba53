package login

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime/multipart"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/web/charset"
)

// errNoForm says that no form of a page has any of the fields to fill in.
var errNoForm = errors.New("it has no form with the fields of login.form")

var errSentByScript = errors.New("its form is sent by a script")

// Submission is a filled-in form as a browser would send it.
type Submission struct {
	Form        *Form
	URL         string
	ContentType string
	Body        string            // empty for a GET, whose fields are in the URL
	Passwords   []string          // the values that have gone into fields for a password
	Left        map[string]string // the values that are for a later form, as when the password has a page of its own
}

type field struct{ name, value string }

// Fill puts values into the page's form that fits them best, and keeps what the page has put in the other controls.
// Its errors quote no value.
func (p *Page) Fill(values map[string]string) (*Submission, error) {
	form := p.bestForm(values)
	if form == nil {
		if i := slices.IndexFunc(p.Forms, (*Form).AsksForPassword); i >= 0 {
			return nil, fmt.Errorf("%w: its login form has %s", errNoForm, quoteAll(p.Forms[i].Fields()))
		}
		return nil, errNoForm
	}
	left := maps.Clone(values)
	maps.DeleteFunc(left, func(name, _ string) bool { return form.hasField(name) })
	if err := form.checkNames(values, left); err != nil {
		return nil, err
	}
	button := form.button(values)
	fields := form.fields(values, button)
	if len(form.passwords()) > 0 { // the last form, to which a script might have added the rest
		for _, name := range slices.Sorted(maps.Keys(left)) {
			fields = append(fields, field{name, left[name]})
		}
		left = nil
	}
	to := form.target
	if button != nil {
		to = button.target
	}
	if to.Action == "" || p.Scripts && to.method == "" { // which would put the password in a URL
		return nil, errSentByScript
	}
	submission := to.encode(form.inCharset(fields))
	submission.Form, submission.Left = form, left
	for _, c := range form.passwords() {
		submission.Passwords = append(submission.Passwords, values[c.name])
	}
	return submission, nil
}

// NeedsScripts tells whether the page's scripts seem to draw, complete or send the form for values.
func (p *Page) NeedsScripts(values map[string]string) bool {
	submission, err := p.Fill(values)
	if !p.Scripts || err != nil {
		return p.Scripts && (errors.Is(err, errNoForm) || errors.Is(err, errSentByScript))
	}
	isFilledByScript := func(c control) bool {
		return c.kind == "hidden" && c.value == "" && strings.Contains(p.inlineScripts, cmp.Or(c.id, c.name))
	}
	return submission.Body == "" || submission.Form.hasHandler || slices.ContainsFunc(submission.Form.controls, isFilledByScript) ||
		strings.Contains(p.inlineScripts, "preventDefault") && strings.Contains(p.inlineScripts, "submit")
}

// bestForm picks the form with most of the names. Among equals, a login form asks for less than one that signs up.
func (p *Page) bestForm(values map[string]string) (best *Form) {
	var bestRank []int
	for _, form := range p.Forms {
		matched, forPassword := 0, 0
		for name := range values {
			if form.hasField(name) {
				matched++
			}
		}
		if form.AsksForPassword() {
			forPassword = 1
		}
		rank := []int{matched, forPassword, -len(form.unfilled(values)), form.looksLikeLogin()}
		if matched > 0 && slices.Compare(rank, bestRank) > 0 {
			best, bestRank = form, rank
		}
	}
	return best
}

var (
	saysLogin  = regexp.MustCompile(`(?i)(log|sign)[-_ ]?(in|on)|session|anmelden|connexion`)
	saysSignUp = regexp.MustCompile(`(?i)sign[-_ ]?up|regist|create|join|forgot|reset|cancel|\bwith\b`)
)

// loginScore is 1 for words that mean logging in, -1 for those that mean something else, and otherwise 0.
func loginScore(words string) int {
	switch {
	case saysSignUp.MatchString(words):
		return -1
	case saysLogin.MatchString(words):
		return 1
	}
	return 0
}

func (c control) loginScore() int { return loginScore(c.label + " " + c.value + " " + c.name) }

func (f *Form) looksLikeLogin() int {
	score := loginScore(f.Action[strings.LastIndexByte(strings.TrimSuffix(f.Action, "/"), '/')+1:])
	if button := f.button(nil); button != nil {
		score += button.loginScore()
	}
	return score
}

// unfilled lists the controls that a user would type in, and that would stay empty.
func (f *Form) unfilled(values map[string]string) (names []string) {
	for _, c := range f.controls {
		if _, given := values[c.name]; c.isTyped() && c.name != "" && !given && c.value == "" {
			names = append(names, c.name)
		}
	}
	return names
}

// checkNames finds a misspelt or missing name, which would otherwise cost an attempt. An empty control alone proves
// nothing: it may be a trap for robots.
func (f *Form) checkNames(values, left map[string]string) error {
	if len(left) > 0 && len(f.unfilled(values)) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(left)))
		return fmt.Errorf("its form has no field named %q: it has %s", name, quoteAll(f.Fields()))
	}
	if len(f.passwords()) > 0 && !f.TakesPassword(values) {
		return fmt.Errorf("login.form leaves out the password: the form has %s", quoteAll(f.Fields()))
	}
	return nil
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	return text.Cut(strings.Join(quoted, ", "), maxText)
}

// button picks the one that values name, or else the first that best says "log in". It gives nil if there is none.
func (f *Form) button(values map[string]string) (best *control) {
	var bestRank []int
	for i, c := range f.controls {
		rank := []int{0, c.loginScore()}
		if value, named := values[c.name]; named && value == c.value {
			rank[0] = 2
		} else if named {
			rank[0] = 1
		}
		if c.isButton() && slices.Compare(rank, bestRank) > 0 {
			best, bestRank = &f.controls[i], rank
		}
	}
	return best
}

func (f *Form) fields(values map[string]string, button *control) (fields []field) {
	for i, c := range f.controls {
		value, given := values[c.name]
		switch {
		case c.isButton() && &f.controls[i] != button:
		case c.kind == "image":
			prefix := strings.TrimPrefix(c.name+".", ".")
			fields = append(fields, field{prefix + "x", "0"}, field{prefix + "y", "0"})
		case c.name == "":
		case c.kind == "checkbox" || c.kind == "radio":
			if given && c.isChosenBy(value) || !given && c.checked {
				fields = append(fields, field{c.name, c.value})
			}
		case given && (c.kind != "hidden" || !f.hasCheckbox(c.name)): // Rails sends a hidden 0 before each checkbox
			fields = append(fields, field{c.name, value})
		default:
			fields = append(fields, field{c.name, c.value})
		}
	}
	return fields
}

func (c control) isChosenBy(value string) bool {
	return value == c.value || c.kind == "checkbox" && slices.Contains([]string{"true", "on", "yes", "1"}, strings.ToLower(value))
}

func (f *Form) hasCheckbox(name string) bool {
	return slices.ContainsFunc(f.controls, func(c control) bool { return c.kind == "checkbox" && c.name == name })
}

// inCharset spells the fields in the encoding that the form asks for, or else in its page's.
func (f *Form) inCharset(fields []field) []field {
	wanted := f.pageEncoding
	for label := range strings.FieldsSeq(strings.ReplaceAll(f.acceptCharset, ",", " ")) {
		if named, err := htmlindex.Get(label); err == nil {
			wanted = charset.ForQueries(named)
			break
		}
	}
	if wanted == nil {
		return fields
	}
	encoder := encoding.HTMLEscapeUnsupported(wanted.NewEncoder())
	for i := range fields { // with that escape, no text fails
		fields[i].name, _ = encoder.String(fields[i].name)
		fields[i].value, _ = encoder.String(fields[i].value)
	}
	return fields
}

func (t target) encode(fields []field) *Submission {
	action, _, _ := strings.Cut(t.Action, "#")
	if t.method == "post" && t.enctype == "multipart/form-data" {
		var body strings.Builder
		parts := multipart.NewWriter(&body)
		for _, f := range fields {
			_ = parts.WriteField(f.name, f.value) // a Builder never fails
		}
		_ = parts.Close()
		return &Submission{URL: action, ContentType: parts.FormDataContentType(), Body: body.String()}
	}
	pairs := make([]string, len(fields))
	for i, f := range fields {
		pairs[i] = url.QueryEscape(f.name) + "=" + url.QueryEscape(f.value)
	}
	if t.method == "post" {
		return &Submission{URL: action, ContentType: "application/x-www-form-urlencoded", Body: strings.Join(pairs, "&")}
	}
	action, _, _ = strings.Cut(action, "?")
	return &Submission{URL: action + "?" + strings.Join(pairs, "&")}
}
