package audit

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// reference is a link, or an asset that a page or style sheet loads.
type reference struct {
	Target   string `json:"target"` // with no fragment; empty if Href is no valid URL
	Href     string `json:"href"`
	Text     string `json:"text,omitempty"`
	Asset    string `json:"asset,omitempty"` // a parse.AssetKind; empty for a link
	NoFollow bool   `json:"nofollow,omitempty"`
}

// link is a reference under the key of its target.
type link struct {
	urlkey.Key
	Source string
	reference
}

// typeOf gives the record.Contents type that a Content-Type header announces, or "" for a body that is of no use.
func typeOf(contentType string) string {
	switch mediaType := record.MediaType(contentType); {
	case mediaType == "" || strings.Contains(mediaType, "html"):
		return record.TypePage
	case mediaType == "text/css":
		return record.TypeStyle
	case strings.HasSuffix(mediaType, "script"):
		return record.TypeScript
	}
	return ""
}

// readContents gives no Type for a body that is no page, style sheet or script.
func readContents(ctx context.Context, source parse.Source) (record.Contents, []reference, error) {
	switch typeOf(source.ContentType) {
	case record.TypeStyle:
		return record.Contents{Type: record.TypeStyle}, appendAssets(nil, parse.StyleAssets(source)), nil
	case record.TypeScript:
		contents := record.Contents{Type: record.TypeScript}
		noteScript(&contents, string(source.Body))
		return contents, nil, nil
	}
	if !source.IsHTML() {
		return record.Contents{}, nil, nil
	}
	return readPage(ctx, source)
}

func readPage(ctx context.Context, source parse.Source) (record.Contents, []reference, error) {
	page, err := parse.ReadHypertext(ctx, source)
	if err != nil {
		return record.Contents{}, nil, err
	}
	contents := record.Contents{
		Type: record.TypePage, Title: page.Title, IDs: strings.Join(page.IDs, "\n"), Refreshes: page.Refreshes, Scripted: len(page.Scripts) > 0,
	}
	for _, script := range page.Scripts {
		noteScript(&contents, script)
	}
	assets := parse.PageAssets(source)
	var scripts []string
	for _, asset := range assets {
		if asset.Kind == parse.AssetScript {
			scripts, contents.Scripted = append(scripts, asset.URL), true
		}
	}
	contents.Scripts = strings.Join(scripts, "\n")
	references := make([]reference, 0, len(page.Links)+len(assets))
	for _, found := range page.Links {
		references = append(references, reference{Target: found.URL, Href: withoutLogin(found.Href), Text: withoutLogin(found.Text), NoFollow: found.NoFollow})
	}
	return contents, appendAssets(references, assets), nil
}

func appendAssets(to []reference, assets []parse.Asset) []reference {
	for _, asset := range assets {
		to = append(to, reference{Target: asset.URL, Href: withoutLogin(asset.Href), Asset: string(asset.Kind)})
	}
	return to
}

// withoutLogin also covers a reference that starts with "//".
func withoutLogin(spelled string) string {
	if !strings.Contains(spelled, "@") {
		return spelled
	}
	if strings.HasPrefix(spelled, "//") {
		return strings.TrimPrefix(credential.StripAll("http:"+spelled), "http:")
	}
	return credential.StripAll(spelled)
}

func encodeReferences(references []reference) string {
	if len(references) == 0 {
		return ""
	}
	return text.JSON(references)
}

func decodeReferences(encoded string) (references []reference, err error) {
	if encoded != "" {
		err = json.Unmarshal([]byte(encoded), &references)
	}
	return references, err
}
