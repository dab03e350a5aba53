package fetch

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// maxTypeLength is more than any registered media type has.
const maxTypeLength = 128

// store runs on the fetcher's workers.
func (s *segmentFetch) store(ctx context.Context, response *fetcher.Response) error {
	tag := requestTags.Decode(response.Tag)
	row := rowOf(response, tag)
	row.Segment = s.list.Name
	var links []document.Link
	rendered, isCutOff, err := renderInTurn(s.Renderer, row, response, tag.Rendered)
	if rendered.Again {
		return err
	}
	if s.follower != nil {
		defer func() { s.follower.answered(row, tag, links) }()
	}
	if isCutOff || err != nil {
		return err
	}
	if !row.IsStored() {
		s.recorder.addRow(row)
		return nil
	}
	return s.recorder.addPage(row, func(content *crawl.ContentWriter) (err error) {
		markup := response.Body
		if err = content.SetBody(row, response.Body); err == nil && row.IsRendered() {
			markup, err = rendered.DOM, content.SetDOM(row, rendered.DOM)
		}
		if err == nil && s.Parse {
			links, err = storeParsed(ctx, content, row, response.Header, markup, s.Shared.Agent.Name)
		}
		return err
	})
}

func rowOf(response *fetcher.Response, tag requestTag) *record.Page {
	row := &record.Page{
		Key: urlkey.Of(cmp.Or(tag.Row, response.URL)), Discovery: tag.Discovery, Score: tag.Score, Chain: tag.Chain,
		Attempt:  record.Attempt{Outcome: response.Outcome, HTTPStatus: int32(response.Status), Code: response.Code, Reason: response.Reason},
		Duration: int32(response.Duration.Milliseconds()), Headers: asText(record.EncodeHeaders(response.Header)), ContentType: asText(response.Header.Get("Content-Type")),
		ETag: asText(response.Header.Get("ETag")), LastModified: asText(response.Header.Get("Last-Modified")),
	}
	row.Time = response.Time.UnixMilli()
	if tag.Row != "" {
		row.FetchedAs = response.URL
	}
	switch {
	case response.Truncated && tag.Signature == "" && len(response.Body) > 0:
		row.Outcome, row.Truncated, row.Oversize = outcomes.Success, true, response.Oversize
	case row.Outcome == outcomes.NotModified:
		row.Signature, row.Recheck = tag.Signature, isBefore(row.LastModified, response.LastModified)
	case row.IsRedirect():
		setRedirect(row, response)
	}
	if row.IsStored() {
		row.Signature = record.Signature(response.Body)
	}
	return row
}

// isBefore compares two HTTP dates. A 304 with a date before the stored page's confirms some other version.
func isBefore(date, other string) bool {
	first, firstErr := http.ParseTime(date)
	second, secondErr := http.ParseTime(other)
	return firstErr == nil && secondErr == nil && first.Before(second)
}

// asText keeps Parquet's string columns valid for other readers.
func asText(header string) string { return strings.ToValidUTF8(header, "\uFFFD") }

func setRedirect(row *record.Page, response *fetcher.Response) {
	target, err := parse.Resolve(response.URL, response.Header.Get("Location"))
	if err != nil {
		row.Outcome, row.Code, row.Reason = outcomes.Retry, outcomes.CodeBadAnswer, "the Location of the redirect is not a URL"
		return
	}
	if _, route := urlkey.CutRoute(row.URL); !strings.Contains(target, "#") { // a browser carries it along
		target += route
	}
	row.Redirect = credential.Strip(target)
	if response.Header.Get("Set-Cookie") != "" {
		row.Code, row.Reason = outcomes.CodeSetsCookie, "it sets a cookie"
	}
}

// ParseStored parses a row's markup as the fetch would have.
func ParseStored(ctx context.Context, content *crawl.ContentWriter, row *record.Page, body []byte, agent string) error {
	_, err := storeParsed(ctx, content, row, storedHeader(row), body, agent)
	return err
}

func storedHeader(row *record.Page) http.Header {
	header := record.DecodeHeaders(row.Headers)
	header.Set("Content-Type", row.ContentType)
	return header
}

func sourceOf(row *record.Page, header http.Header, body []byte, agent string) parse.Source {
	source := parse.Source{
		URL: cmp.Or(row.FetchedAs, row.URL), Body: body, Agent: agent,
		ContentType: header.Get("Content-Type"), Language: header.Get("Content-Language"), Refresh: header.Get("Refresh"),
		RobotsTag: strings.Join(header.Values("X-Robots-Tag"), "\n"), Link: strings.Join(header.Values("Link"), "\n"),
	}
	if row.IsRendered() {
		source.ContentType = row.MarkupType()
	}
	return source
}

// storeParsed fails only if the result cannot be stored, or the work is cancelled. A broken page gets a note.
func storeParsed(ctx context.Context, content *crawl.ContentWriter, row *record.Page, header http.Header, body []byte, agent string) ([]document.Link, error) {
	source := sourceOf(row, header, body, agent)
	doc, release, problem := parse.ParseReserving(ctx, source)
	defer release()
	if problem != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	err := content.SetDocument(row, &doc)
	noteParseProblem(row, source, problem)
	return doc.Links, err
}

func noteParseProblem(row *record.Page, source parse.Source, problem error) {
	if errors.Is(problem, parse.ErrUnsupported) {
		row.UnreadType = text.Cut(source.MediaType(), maxTypeLength)
	} else if problem != nil {
		row.ParseNote = asText(problem.Error())
	}
}
