package record

import (
	"encoding/json"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/pack"
)

// Extract is how a URL's newest version reads under some page rules.
type Extract struct {
	urlkey.Key
	Digest      int64    `parquet:"digest"` // of the page, the rules that match it, and the reader's version
	Skip        bool     `parquet:"skip"`
	SkipReason  string   `parquet:"skip_reason"` // if a plugin skips the page: its name, and its reason
	HasTitle    bool     `parquet:"has_title"`   // a plugin has set the title
	Title       string   `parquet:"title"`
	Content     pack.Ref `parquet:"content"`
	ContentSum  int64    `parquet:"content_sum"`
	Outline     pack.Ref `parquet:"outline"`         // a document.Outline, which follows the content in its pack
	Menus       pack.Ref `parquet:"menus"`           // the lines of text around the content, which follow the outline
	LayoutSum   int64    `parquet:"layout_sum"`      // of the outline and the menus
	MediaType   string   `parquet:"media_type,dict"` // what the body is, whatever its header says
	Markdown    pack.Ref `parquet:"markdown"`
	MarkdownSum int64    `parquet:"markdown_sum"`
	Fields      string   `parquet:"fields"`   // a JSON object, or empty
	Problems    string   `parquet:"problems"` // a JSON list of why fields are missing, or empty
}

// TitleOr gives the title that a plugin has set, or else the page's own.
func (e *Extract) TitleOr(own string) string {
	if e.HasTitle {
		return e.Title
	}
	return own
}

// Values gives the fields by name.
func (e *Extract) Values() map[string]any { return DecodeFields(e.Fields) }

// DecodeFields reads the fields as they are stored.
func DecodeFields(stored string) map[string]any {
	values := map[string]any{}
	_ = json.Unmarshal([]byte(stored), &values) // an empty text holds none
	return values
}

// View shows the page as the where of a page rule sees it.
func (p *Page) View() settings.PageView {
	return settings.PageView{
		URL: credential.Strip(p.URL), Host: urlkey.Host(p.URL), Title: p.Title, Language: p.Language,
		ContentType: MediaType(p.ContentType),
	}
}

// MediaType gives a Content-Type header in lower case and without its parameters.
func MediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}
