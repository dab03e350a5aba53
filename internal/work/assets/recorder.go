package assets

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/panics"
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
	ctx      context.Context
	snapshot *crawl.Snapshot
	run      string

	turn    sync.RWMutex // shared while an answer is added, and exclusive while a checkpoint is started
	bodies  *pack.Writer
	mutex   sync.Mutex
	rows    *table.Sorter[record.Asset]
	failure error
}

// NewRecorder makes a recorder, whose last call must be Save. It saves even after its context has ended.
func NewRecorder(ctx context.Context, snapshot *crawl.Snapshot, run string) *Recorder {
	r := &Recorder{ctx: context.WithoutCancel(ctx), snapshot: snapshot, run: RunName(snapshot, run)}
	r.startCheckpoint()
	return r
}

func (r *Recorder) startCheckpoint() {
	r.bodies, r.rows = pack.NewWriter(r.ctx, r.snapshot.FS, crawl.AssetPacks), table.NewSorter[record.Asset](r.ctx, nil)
}

func (r *Recorder) add(row *record.Asset, body []byte) (err error) {
	row.Run = r.run
	if row.IsStored() {
		readBody(row, body)
	}
	r.turn.RLock()
	defer r.turn.RUnlock()
	if row.IsStored() {
		row.Body, err = pack.Add(r.bodies, body)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.failure = cmp.Or(r.failure, err); r.failure == nil {
		r.failure = r.rows.Add(row)
	}
	return r.failure
}

// Save writes a checkpoint of the answers since the last. After a failure, every later call fails too.
func (r *Recorder) Save() error {
	r.turn.Lock()
	bodies, rows := r.bodies, r.rows
	r.startCheckpoint()
	r.turn.Unlock()

	err := r.write(bodies, rows)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.failure = cmp.Or(r.failure, err)
	return r.failure
}

func (r *Recorder) write(bodies *pack.Writer, rows *table.Sorter[record.Asset]) (err error) {
	defer panics.Catch(&err)
	defer bodies.Discard()
	defer rows.Close()
	if rows.Len() == 0 {
		return nil
	}
	var saved crawl.Stored
	if saved.Packs, err = bodies.Finish(); err != nil {
		return err
	}
	if saved.Rows, err = table.Write(r.ctx, r.snapshot.FS, crawl.AssetFiles, rows.Sorted()); err != nil {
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
