package login

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/encoding"
)

// Form is a form of a page, with the controls that a browser could submit.
type Form struct {
	target
	acceptCharset string
	pageEncoding  encoding.Encoding // nil for UTF-8
	controls      []control
	hasHandler    bool // it has onsubmit
}

// target is where and how a form is sent.
type target struct {
	Action  string // absolute; empty if it is no http or https URL
	method  string
	enctype string
}

type control struct {
	kind    string // an input's type, or select or textarea
	name    string
	id      string
	hidden  bool // of a password
	value   string
	label   string // of a button
	checked bool
	target  target // of a button: the form's, with what the button overrides
}

func (c control) isButton() bool { return c.kind == "submit" || c.kind == "image" }

// isTyped tells whether a user would type the control's value.
func (c control) isTyped() bool {
	return c.kind == "text" || c.kind == "email" || c.kind == "password" || c.kind == "tel"
}

// readForms takes a tree whose forms have their resolved actions as href.
func readForms(root *html.Node, pageURL string) (forms []*Form) {
	byNode, byID := map[*html.Node]*Form{}, map[string]*Form{}
	for node := range root.Descendants() {
		if node.DataAtom == atom.Form {
			form := &Form{target: target{Action: pageURL}.overriddenBy(node, ""), acceptCharset: attribute(node, "accept-charset"), hasHandler: has(node, "onsubmit")}
			forms, byNode[node] = append(forms, form), form
			byID[attribute(node, "id")] = cmp.Or(byID[attribute(node, "id")], form)
		}
	}
	loose := &Form{} // the controls of no form, which only a script can send
	// A form that opens between the rows of a table is left empty in the tree, and still owns the controls that follow.
	var inTable *Form
	for node := range root.Descendants() {
		switch node.DataAtom {
		case atom.Form:
			inTable = nil
			if node.FirstChild == nil && slices.Contains([]atom.Atom{atom.Table, atom.Tbody, atom.Tr}, node.Parent.DataAtom) {
				inTable = byNode[node]
			}
		case atom.Input, atom.Button, atom.Select, atom.Textarea:
			owner, enabled := inTable, !has(node, "disabled")
			for outer := range node.Ancestors() {
				owner = cmp.Or(byNode[outer], owner)
				enabled = enabled && outer.DataAtom != atom.Template && (outer.DataAtom != atom.Fieldset || !has(outer, "disabled"))
			}
			if id := attribute(node, "form"); id != "" {
				owner = byID[id]
			}
			if enabled {
				cmp.Or(owner, loose).add(node)
			}
		}
	}
	if len(loose.passwords()) > 0 {
		forms = append(forms, loose)
	}
	return forms
}

// overriddenBy takes what a form says, or with the prefix "form" what a button does.
func (t target) overriddenBy(node *html.Node, prefix string) target {
	if action, named := lookUp(node, "href"); named {
		t.Action = action
	}
	t.method = cmp.Or(strings.ToLower(attribute(node, prefix+"method")), t.method)
	t.enctype = cmp.Or(strings.ToLower(attribute(node, prefix+"enctype")), t.enctype)
	return t
}

func inputType(node *html.Node) string {
	kind := strings.ToLower(attribute(node, "type"))
	switch node.DataAtom {
	case atom.Input:
		return cmp.Or(kind, "text")
	case atom.Button:
		return cmp.Or(kind, "submit")
	}
	return node.Data
}

func (f *Form) add(node *html.Node) {
	c := control{kind: inputType(node), name: attribute(node, "name"), id: attribute(node, "id"), value: attribute(node, "value"), checked: has(node, "checked")}
	switch c.kind {
	case "button", "reset", "file":
		return
	case "submit", "image":
		c.label, c.target = textOf(node)+" "+attribute(node, "alt"), f.overriddenBy(node, "form")
	case "checkbox", "radio":
		if !has(node, "value") {
			c.value = "on"
		}
	case "password":
		c.hidden = isHidden(node)
	case "select":
		c.value = chosenOption(node)
	case "textarea":
		if node.FirstChild != nil {
			c.value = node.FirstChild.Data
		}
	}
	if c.name != "" || c.isButton() || c.isTyped() && c.id != "" {
		f.controls = append(f.controls, c)
	}
}

func chosenOption(list *html.Node) string {
	var chosen *html.Node
	for node := range list.Descendants() {
		if node.DataAtom == atom.Option && (has(node, "selected") || chosen == nil && !has(node, "disabled")) {
			chosen = node
		}
	}
	if chosen == nil {
		return ""
	}
	if value, found := lookUp(chosen, "value"); found {
		return value
	}
	return textOf(chosen)
}

func (f *Form) hasField(name string) bool {
	return slices.ContainsFunc(f.controls, func(c control) bool { return c.name == name })
}

// Fields lists the controls that a user would type in, by their names or else their ids.
func (f *Form) Fields() (names []string) {
	for _, c := range f.controls {
		if c.isTyped() {
			names = append(names, cmp.Or(c.name, c.id))
		}
	}
	return names
}

// passwords gives the controls that take a password. Beside one with a name, one without is a decoy for autofill.
func (f *Form) passwords() []control {
	all := slices.DeleteFunc(slices.Clone(f.controls), func(c control) bool { return c.kind != "password" })
	if slices.ContainsFunc(all, func(c control) bool { return c.name != "" }) {
		return slices.DeleteFunc(all, func(c control) bool { return c.name == "" })
	}
	return all
}

// AsksForPassword tells a login form from others. One that changes a password, or makes an account, asks twice.
func (f *Form) AsksForPassword() bool { return len(f.passwords()) == 1 }

// IsShownLogin is AsksForPassword for a form that is not hidden.
func (f *Form) IsShownLogin() bool { return f.AsksForPassword() && !f.passwords()[0].hidden }

// TakesPassword tells whether values have one for the form, by its field's name or id.
func (f *Form) TakesPassword(values map[string]string) bool {
	return slices.ContainsFunc(f.passwords(), func(c control) bool {
		_, byName := values[c.name]
		_, byID := values[c.id]
		return byName || byID
	})
}
