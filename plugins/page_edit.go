package plugins

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/schema"
)

// The limits on an answer for one page. A title or a reason is cut, and anything else fails the step.
const (
	maxTitleBytes               = 4 << 10
	maxReasonBytes              = 500
	maxContentSize  schema.Size = 64 << 20
	maxFieldsSize   schema.Size = 8 << 20
	maxShownInvalid             = 60
)

// PageEdit is what a plugin has changed of a page. A nil text stays as it is.
type PageEdit struct {
	Skip                     string // the reason, if the page is skipped; nothing else is then set
	Title, Content, Markdown *string
	Fields                   map[string]any    // those to set; each is nil or of its type
	Mistyped                 map[string]string // for each that is nil because its value is not of its type: why
}

func editOf(answer *pb.PageAnswer, known settings.Fields) (edit PageEdit, err error) {
	switch {
	case answer.Failure != nil:
		return edit, errors.New(cmp.Or(*answer.Failure, "it gave no reason"))
	case answer.Skip != nil && strings.TrimSpace(*answer.Skip) == "":
		return edit, errors.New("it skipped the page with no reason")
	case answer.Skip != nil:
		return PageEdit{Skip: text.Cut(oneLine(*answer.Skip), maxReasonBytes)}, nil
	case max(len(answer.GetContent()), len(answer.GetMarkdown())) > int(maxContentSize):
		return edit, fmt.Errorf("its content is larger than the limit of %s", maxContentSize)
	case len(answer.FieldsJson) > int(maxFieldsSize):
		return edit, fmt.Errorf("its fields are larger than the limit of %s", maxFieldsSize)
	}
	edit.Content, edit.Markdown = answer.Content, answer.Markdown
	if answer.Title != nil {
		edit.Title = new(text.Prefix(oneLine(*answer.Title), maxTitleBytes))
	}
	if answer.FieldsJson != "" {
		err = edit.setFields(answer.FieldsJson, known)
	}
	return edit, err
}

func oneLine(words string) string { return strings.Join(strings.Fields(words), " ") }

func (e *PageEdit) setFields(encoded string, known settings.Fields) error {
	if err := json.Unmarshal([]byte(encoded), &e.Fields); err != nil {
		return fmt.Errorf("its fields are not a JSON object: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Fields)) {
		field, isKnown := known[name]
		if !isKnown {
			return fmt.Errorf("it set the field %q, which it does not declare", name)
		}
		if err := checkValue(field, e.Fields[name]); err != nil {
			if e.Mistyped == nil {
				e.Mistyped = map[string]string{}
			}
			e.Fields[name], e.Mistyped[name] = nil, err.Error()
		}
	}
	return nil
}

// checkValue holds a value, as it comes out of JSON, against its field. Exports rely on the types.
func checkValue(field settings.Field, value any) error {
	items, isList := value.([]any)
	members, isItem := value.(map[string]any)
	switch {
	case value == nil:
	case field.All && isList && !slices.Contains(items, nil):
		field.All = false
		for _, item := range items {
			if err := checkValue(field, item); err != nil {
				return err
			}
		}
	case !field.All && len(field.Fields) > 0 && isItem:
		for _, name := range slices.Sorted(maps.Keys(members)) {
			member, isKnown := field.Fields[name]
			if !isKnown {
				return fmt.Errorf("%q is not a part of %s", name, field.Shape())
			}
			if err := checkValue(member, members[name]); err != nil {
				return err
			}
		}
	case field.All || len(field.Fields) > 0 || !isOfType(field.Type, value):
		return fmt.Errorf("%s is not %s", text.Cut(text.JSON(value), maxShownInvalid), cmp.Or(typeNames[field.Shape()], field.Shape()))
	}
	return nil
}

var typeNames = map[string]string{
	settings.TypeText: "a text", settings.TypeNumber: "a number", settings.TypeDate: "a date in ISO 8601",
	settings.TypeURL: "an absolute URL", settings.TypeBool: "true or false",
}

func isOfType(fieldType string, value any) bool {
	switch value := value.(type) {
	case float64:
		return fieldType == settings.TypeNumber
	case bool:
		return fieldType == settings.TypeBool
	case string:
		switch fieldType {
		case settings.TypeDate:
			return !settings.InstantOf(value).IsZero()
		case settings.TypeURL:
			parsed, err := url.Parse(value)
			return err == nil && parsed.IsAbs()
		}
		return fieldType == settings.TypeText
	}
	return false
}

func checkPageFields(fields []*pb.PageField) error {
	for i, field := range fields {
		switch {
		case !settings.IsFieldName(field.Name):
			return fmt.Errorf("%q cannot be the name of a field: use up to 64 letters, digits and _", field.Name)
		case slices.ContainsFunc(fields[:i], func(f *pb.PageField) bool { return f.Name == field.Name }):
			return fmt.Errorf("the field %s is declared twice", field.Name)
		case field.Type != "" && len(field.Fields) > 0:
			return fmt.Errorf("the field %s has both a type and fields", field.Name)
		case field.Type != "" && typeNames[field.Type] == "":
			return fmt.Errorf("the field %s cannot be of type %q: the types are text, number, date, url and bool", field.Name, field.Type)
		}
		if err := checkPageFields(field.Fields); err != nil {
			return err
		}
	}
	return nil
}

// declaredFields places the fields one after another at the plugin's entry, since their places order the columns.
func declaredFields(declared []*pb.PageField, at schema.Position) settings.Fields {
	fields := settings.Fields{}
	for _, field := range declared {
		fields[field.Name] = settings.Field{Type: cmp.Or(field.Type, settings.TypeText), All: field.List, Fields: declaredFields(field.Fields, at), At: at}
		at.Column++
	}
	return fields
}
