package assets

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// maxRequestBody bounds the POST bodies that are kept, by which a replay finds their answers.
const maxRequestBody = 64 << 10

// KeyOf gives the URL under which a browser's resource is stored, or "" for one that is not.
func KeyOf(resource *fetcher.Resource) string {
	isText := len(resource.RequestBody) <= maxRequestBody && utf8.Valid(resource.RequestBody)
	if resource.Method == http.MethodGet || resource.Method == http.MethodPost && isText {
		return requestOf(resource).Key(resource.URL)
	}
	return ""
}

func requestOf(resource *fetcher.Resource) record.AssetRequest {
	if resource.Method == http.MethodGet {
		return record.AssetRequest{}
	}
	return record.AssetRequest{Method: resource.Method, Body: string(resource.RequestBody)}
}

// Load makes a browser's request in its page's turn, and records the answer, so that the archive holds the very
// scripts and data that drew the page. A file that the crawl has is asked for conditionally. A nil Recorder only asks.
func (r *Recorder) Load(ctx context.Context, turn *fetcher.Turn, load fetcher.Load, kind parse.AssetKind) (*fetcher.Resource, error) {
	if r == nil {
		return turn.Load(ctx, load)
	}
	stored, err := r.storedFile(ctx, load, kind)
	switch {
	case err != nil:
		return nil, err
	case stored == nil:
	case stored.Run == r.run && !stored.Due && turn.IsOwn(load.URL): // another site's page must not get what credentials have fetched
		return r.fromStore(ctx, stored, nil)
	default:
		load.ETag, load.LastModified = stored.ETag, stored.LastModified
	}
	resource, err := turn.Load(ctx, load)
	if err != nil || !resource.IsWhole() || resource.ForGuest || KeyOf(resource) == "" {
		return resource, err
	}
	row := rowOf(&resource.Response, string(kind))
	if row.Request = requestOf(resource); row.Request.Method != "" {
		row.Key, row.Request.ContentType = urlkey.Of(KeyOf(resource)), load.Header.Get("Content-Type")
	}
	if err := r.add(row, resource.Body); err != nil || resource.Outcome != outcomes.NotModified {
		return resource, err
	}
	return r.fromStore(ctx, stored, resource.Header)
}

// storedFile gives nil for data, which a page must get as it is now.
func (r *Recorder) storedFile(ctx context.Context, load fetcher.Load, kind parse.AssetKind) (*record.Asset, error) {
	if kind == parse.AssetData || load.Method != http.MethodGet {
		return nil, nil
	}
	stored, err := r.snapshot.Asset(ctx, load.URL)
	if stored == nil || stored.Body.Length == 0 {
		return nil, err
	}
	return stored, err
}

// fromStore lets the headers of a 304 replace the stored ones, since they may allow another origin.
func (r *Recorder) fromStore(ctx context.Context, stored *record.Asset, newer http.Header) (*fetcher.Resource, error) {
	bodies := r.snapshot.Packs(ctx)
	defer bodies.Close()
	body, err := bodies.Read(stored.Body)
	header := record.DecodeHeaders(stored.Headers)
	maps.Copy(header, record.DecodeHeaders(record.EncodeHeaders(newer)))
	header.Set("Content-Type", stored.ContentType)
	return fetcher.StoredResource(stored.URL, header, slices.Clone(body)), err
}
