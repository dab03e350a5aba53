package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

// Page is a stored page, as the page rules and the plugins before this one have left it.
type Page struct {
	URL         string
	ContentType string // the media type, such as text/html
	Language    string
	Body        []byte // as it was stored, if PageOptions.Body lists its type
	Charset     string // what the Content-Type header says of the body's encoding, if anything

	// A plugin may change the rest. If it changes Content and not Markdown, the Markdown becomes that plain text.
	Title    string
	Content  string
	Markdown string // filled in if PageOptions.Markdown asks for it
	// Fields holds values as they come out of JSON, and is never nil. A plugin may set those that it declares, and
	// change those that are there, to anything that encodes as their type. A date may be a time.Time.
	Fields map[string]any

	skip *string
}

// Skip keeps the page out of the index and the exports. The run's summary counts the pages by reason.
func (p *Page) Skip(reason string) { p.skip = &reason }

// PageOptions says what a page plugin sets, and what it needs beside a page's title, content and fields.
type PageOptions struct {
	Fields   []Field
	Body     []string // the media types whose bodies it gets, such as text/rtf, image/* or */*
	Markdown bool     // it gets the content as Markdown too
}

// Field declares a field that a page plugin sets.
type Field struct {
	Name   string
	Type   FieldType // left out, it is Text
	List   bool      // the value is a list of that type
	Fields []Field   // the value is an item with these fields, and has no Type
}

// FieldType is the type of a field's column in an export.
type FieldType string

// The types of a field.
const (
	Text   FieldType = "text"
	Number FieldType = "number"
	Date   FieldType = "date" // ISO 8601: a day, or a time
	URL    FieldType = "url"  // absolute
	Bool   FieldType = "bool"
)

// PagePlugin makes a plugin whose function reads each page and changes it in place:
//
//	func read(_ *struct{}, page *sdk.Page) error {
//		page.Fields["words"] = len(strings.Fields(page.Content))
//		return nil
//	}
//
//	var plugin = sdk.PagePlugin("words", "Counts words.", read, sdk.PageOptions{
//		Fields: []sdk.Field{{Name: "words", Type: sdk.Number}},
//	})
//
// What it does must depend on the page and the settings alone. An error fails the step.
func PagePlugin[S any](name, help string, read func(settings *S, page *Page) error, options PageOptions) Plugin {
	plugin := define(pb.Kind_KIND_PAGE, name, help, func(settings *S) instance {
		return instance{read: func(page *Page) error { return read(settings, page) }}
	})
	plugin.description.Fields = fieldMessages(options.Fields)
	plugin.description.BodyTypes, plugin.description.WantsMarkdown = options.Body, options.Markdown
	return plugin
}

func fieldMessages(fields []Field) (messages []*pb.PageField) {
	for _, field := range fields {
		messages = append(messages, &pb.PageField{Name: field.Name, Type: string(field.Type), List: field.List, Fields: fieldMessages(field.Fields)})
	}
	return messages
}

func (s *service) Read(_ context.Context, request *pb.ReadRequest) (*pb.ReadResponse, error) {
	read := s.instance(request.Instance).read
	if read == nil {
		return nil, status.Errorf(codes.NotFound, "there is no instance %d of a page plugin", request.Instance)
	}
	response := &pb.ReadResponse{}
	for _, page := range request.Pages {
		answer, err := readPage(read, page)
		if err != nil {
			response.Answers = append(response.Answers, &pb.PageAnswer{Failure: new(wire.Text(err.Error()))})
			break
		}
		response.Answers = append(response.Answers, answer)
	}
	return response, nil
}

// readPage answers with what the function has changed.
func readPage(read func(*Page) error, sent *pb.Page) (_ *pb.PageAnswer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = reportPanic(cause)
		}
	}()
	page := Page{
		URL: sent.Url, ContentType: sent.ContentType, Language: sent.Language, Body: sent.Body, Charset: sent.Charset,
		Title: sent.Title, Content: sent.Content, Markdown: sent.Markdown, Fields: decodeFields(sent.FieldsJson),
	}
	if err := read(&page); err != nil {
		return nil, err
	}
	if page.skip != nil {
		return &pb.PageAnswer{Skip: new(wire.Text(*page.skip))}, nil
	}
	answer := &pb.PageAnswer{
		Title: ifChanged(sent.Title, page.Title), Content: ifChanged(sent.Content, page.Content), Markdown: ifChanged(sent.Markdown, page.Markdown),
	}
	answer.FieldsJson, err = changedFields(decodeFields(sent.FieldsJson), page.Fields)
	return answer, err
}

func ifChanged(was, is string) *string {
	if is == was {
		return nil
	}
	return new(wire.Text(is))
}

func decodeFields(encoded string) map[string]any {
	fields := map[string]any{}
	if encoded != "" {
		_ = json.Unmarshal([]byte(encoded), &fields) // the host has encoded them
	}
	return fields
}

// changedFields encodes the fields that differ. One that was deleted is null.
func changedFields(was, is map[string]any) (string, error) {
	changed := map[string]any{}
	for _, fields := range []map[string]any{was, is} {
		for name := range fields {
			if !reflect.DeepEqual(was[name], is[name]) {
				changed[name] = finiteOrText(is[name])
			}
		}
	}
	if len(changed) == 0 {
		return "", nil
	}
	encoded, err := json.Marshal(changed)
	if err != nil {
		return "", fmt.Errorf("a field's value cannot be stored: %w", err)
	}
	return string(encoded), nil
}

// finiteOrText spells out a NaN or an infinity, which JSON lacks. The host then takes it for a value of the wrong type,
// so that a division by zero on one empty page does not fail the step.
func finiteOrText(value any) any {
	_, err := json.Marshal(value)
	if unsupported, found := errors.AsType[*json.UnsupportedValueError](err); found && unsupported.Value.CanFloat() {
		return unsupported.Str
	}
	return value
}
