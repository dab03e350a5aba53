package assets

import (
	"bytes"
	"context"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// Recorder takes the answers for assets from many goroutines, and saves them as checkpoints for an Update to read.
type Recorder struct {
	*crawl.Batches[batch]
	ctx      context.Context
	snapshot *crawl.Snapshot
	run      string
}

// batch is the rows and packs of one checkpoint.
type batch struct {
	bodies *pack.Writer
	rows   *table.Sorter[record.Asset]
}

// NewRecorder makes a recorder, whose last call must be Save. It saves even after its context has ended.
func NewRecorder(ctx context.Context, snapshot *crawl.Snapshot, run string) *Recorder {
	r := &Recorder{ctx: context.WithoutCancel(ctx), snapshot: snapshot, run: RunName(snapshot, run)}
	r.Batches = crawl.NewBatches(r.newBatch, r.write)
	return r
}

func (r *Recorder) newBatch() batch {
	return batch{pack.NewWriter(r.ctx, r.snapshot.FS, crawl.AssetPacks), table.NewSorter[record.Asset](r.ctx, nil)}
}

func (r *Recorder) add(row *record.Asset, body []byte) error {
	row.Run = r.run
	if row.IsStored() {
		readBody(row, body)
	}
	storeBody := func(b batch) (err error) {
		if row.IsStored() {
			row.Body, err = pack.Add(b.bodies, body)
		}
		return err
	}
	return r.Add(storeBody, func(b batch) error { return b.rows.Add(row) })
}

func (r *Recorder) write(b batch) (err error) {
	defer b.bodies.Discard()
	defer b.rows.Close()
	if b.rows.Len() == 0 {
		return nil
	}
	var saved crawl.Stored
	if saved.Packs, err = b.bodies.Finish(); err != nil {
		return err
	}
	if saved.Rows, err = table.Write(r.ctx, r.snapshot.FS, crawl.AssetFiles, b.rows.Sorted()); err != nil {
		return err
	}
	return crawl.SaveCheckpoint(r.ctx, r.snapshot.FS, r.snapshot.Assets.Checkpoints(), r.run, saved)
}

// rowOf describes an answer but for its body. One that was cut off is a failure, since half an asset is of no use.
func rowOf(response *fetcher.Response, kind string) *record.Asset {
	header := func(name string) string { return strings.ToValidUTF8(response.Header.Get(name), "\uFFFD") }
	row := &record.Asset{
		Key: urlkey.Of(response.URL), Kind: kind,
		Attempt:     record.Attempt{Outcome: response.Outcome, HTTPStatus: int32(response.Status), Code: response.Code, Reason: response.Reason, Oversize: response.Oversize},
		ContentType: header("Content-Type"), ETag: header("ETag"), LastModified: header("Last-Modified"),
		Headers: strings.ToValidUTF8(record.EncodeHeaders(response.Header), "\uFFFD"),
	}
	row.Time = response.Time.UnixMilli()
	if row.IsRedirect() {
		target, _ := parse.Resolve(response.URL, response.Header.Get("Location"))
		row.Redirect, _, _ = strings.Cut(credential.Strip(target), "#")
		if !strings.HasPrefix(target, "http://") && !strings.HasPrefix(target, "https://") {
			row.Outcome, row.Code, row.Reason, row.Redirect = outcomes.Retry, outcomes.CodeBadAnswer, "the Location of the redirect is not an http or https URL", ""
		}
	}
	return row
}

func readBody(row *record.Asset, body []byte) {
	mediaType := record.MediaType(row.ContentType)
	// Many sites answer for a missing file with their home page, and for any file with a maintenance or login page.
	if row.Kind != string(parse.AssetData) && mediaType == "text/html" && isHTML(body) {
		*row = record.Asset{Key: row.Key, Attempt: row.Attempt, Run: row.Run}
		row.Outcome, row.Code, row.Reason = outcomes.Gone, outcomes.CodePlaceholder, "the answer is an HTML page"
		return
	}
	row.Signature = record.Signature(body)
	if row.Kind == string(parse.AssetStyle) || mediaType == "text/css" {
		loads := loadsOf(parse.StyleAssets(parse.Source{URL: row.URL, ContentType: row.ContentType, Body: body}))
		loads, _ = bounded(loads, MaxPerPage+1) // the one more lets the walk see that there are too many
		row.Loads = record.EncodeLoads(loads)
	}
}

// isHTML tells a page from a file that is only labelled as one. Of all assets, SVG alone starts with a tag.
func isHTML(body []byte) bool {
	start := bytes.TrimLeft(body[:min(len(body), 1024)], "\uFEFF \t\r\n")
	return bytes.HasPrefix(start, []byte("<")) && (!bytes.Contains(start, []byte("<svg")) || bytes.Contains(bytes.ToLower(start), []byte("<html")))
}
