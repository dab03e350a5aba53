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
			form := &Form{target: target{Action: pageURL}.overriddenBy(node, ""), acceptCharset: attribute(node, "accept-charset")}
			forms, byNode[node] = append(forms, form), form
			byID[attribute(node, "id")] = cmp.Or(byID[attribute(node, "id")], form)
		}
	}
	if forms == nil {
		return nil
	}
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
			if owner != nil && enabled {
				owner.add(node)
			}
		}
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
	c := control{kind: inputType(node), name: attribute(node, "name"), value: attribute(node, "value"), checked: has(node, "checked")}
	switch c.kind {
	case "button", "reset", "file":
		return
	case "submit", "image":
		c.label, c.target = textOf(node)+" "+attribute(node, "alt"), f.overriddenBy(node, "form")
	case "checkbox", "radio":
		if !has(node, "value") {
			c.value = "on"
		}
	case "select":
		c.value = chosenOption(node)
	case "textarea":
		if node.FirstChild != nil {
			c.value = node.FirstChild.Data
		}
	}
	if c.name != "" || c.isButton() {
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

// Fields lists the names of the controls that a user would type in.
func (f *Form) Fields() (names []string) {
	for _, c := range f.controls {
		if c.isTyped() {
			names = append(names, c.name)
		}
	}
	return names
}

// AsksForPassword tells a login form from others. One that changes a password, or makes an account, asks twice.
func (f *Form) AsksForPassword() bool { return len(f.Passwords()) == 1 }

// Passwords lists the names of the controls that take a password.
func (f *Form) Passwords() (names []string) {
	for _, c := range f.controls {
		if c.kind == "password" {
			names = append(names, c.name)
		}
	}
	return names
}
