package sdktest

import (
	"cmp"
	"encoding/json"

	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/plugins/sdk"
)

// Read gives a page as a page plugin leaves it, and requires that it is not skipped. Its fields have been through
// JSON, so a number is a float64.
func (p *Instance) Read(page sdk.Page) sdk.Page {
	p.t.Helper()
	fields, answer := p.ask(page)
	if answer.Skip != nil {
		p.t.Fatalf("%s is skipped: %s", page.URL, *answer.Skip)
	}
	page.Title, page.Content = *cmp.Or(answer.Title, &page.Title), *cmp.Or(answer.Content, &page.Content)
	page.Markdown, page.Fields = *cmp.Or(answer.Markdown, &page.Markdown), map[string]any{}
	for _, encoded := range []string{fields, answer.FieldsJson} {
		must(p.t, json.Unmarshal([]byte(cmp.Or(encoded, "{}")), &page.Fields))
	}
	return page
}

// Skips requires that a page plugin skips a page, and gives its reason.
func (p *Instance) Skips(page sdk.Page) (reason string) {
	p.t.Helper()
	_, answer := p.ask(page)
	if answer.Skip == nil {
		p.t.Errorf("%s is not skipped", page.URL)
	}
	return answer.GetSkip()
}

func (p *Instance) ask(page sdk.Page) (fields string, _ *pb.PageAnswer) {
	p.t.Helper()
	if page.Fields != nil {
		encoded, err := json.Marshal(page.Fields)
		must(p.t, err)
		fields = string(encoded)
	}
	response, err := p.service.Read(p.t.Context(), &pb.ReadRequest{Instance: p.id, Pages: []*pb.Page{{
		Url: page.URL, ContentType: page.ContentType, Language: page.Language, Body: page.Body, Charset: page.Charset,
		Title: page.Title, Content: page.Content, Markdown: page.Markdown, FieldsJson: fields,
	}}})
	must(p.t, err)
	if failure := response.Answers[0].Failure; failure != nil {
		p.t.Fatalf("the plugin fails on %s: %s", page.URL, *failure)
	}
	return fields, response.Answers[0]
}
