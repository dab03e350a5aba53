package crashtest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"

	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/steps"
)

func TestMain(m *testing.M) {
	plugins.ServeStockIfAsked()
	m.Run()
}

// web is two hosts with links between them, redirects, missing pages and duplicates. A new edition changes some pages.
type web struct {
	hosts   [2]string
	pages   int
	edition atomic.Int32
}

func newWeb(t *testing.T, pages int) *web {
	w := &web{pages: pages}
	for i := range w.hosts {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.%d:0", i+1))
		if err != nil {
			t.Skipf("this system lacks a loopback address: %v", err)
		}
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: w}}
		server.Start()
		t.Cleanup(server.Close)
		w.hosts[i] = server.URL
	}
	return w
}

func (w *web) link(n int) string { return fmt.Sprintf("%s/%d", w.hosts[n%2], n%w.pages) }

func (w *web) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	n, err := strconv.Atoi(in.URL.Path[1:])
	edition := int(w.edition.Load())
	switch {
	case in.URL.Path == "/sitemap.xml":
		fmt.Fprintf(out, "<urlset><url><loc>http://%s/%d</loc></url></urlset>", in.Host, 100000+edition)
	case in.URL.Path == "/site.css":
		fmt.Fprintf(out, "p { background: url(%s/%d.png) }", w.hosts[0], edition)
	case strings.HasSuffix(in.URL.Path, ".png"):
		fmt.Fprint(out, "the image ", in.URL.Path)
	case err != nil || n%7 == 6-edition:
		http.NotFound(out, in)
	case n%7 == 3:
		http.Redirect(out, in, w.link(n+1), http.StatusMovedPermanently)
	case n >= 100000:
		fmt.Fprint(out, "<title>Twin</title>the same page on both hosts")
	default:
		fmt.Fprintf(out, "<title>Page %d</title>page text, edition %d", n, edition*(n%2))
		fmt.Fprintf(out, `<link rel="stylesheet" href="/site.css"><img src="/of-%d.png">`, n/4)
		for _, target := range []int{n*5 + 1, n*5 + 2, n*5 + 3, n*5 + 4, n*5 + 5} {
			fmt.Fprintf(out, `<a href="%s">link %d</a>`, w.link(target), target)
		}
	}
}

// everyStep is a plan that leaves the same crawl however often it runs on one edition.
const everyStep = `version: 1
vars: {threads: 4, parts: 2, shards: 2, connections: 2}
keep: 2
agent: {name: testbot}
http: {delay: 0s, connections: "${{ vars.connections }}", allow_private: [127.0.0.0/8]}
recrawl: {interval: 0s}
assets: {store: true}
urls: {follow: any, filters: [{uses: prefix, with: {rules: ["http://127."]}}]}
pages: {rules: [{fields: {links: {css: a, attr: href, all: true}}}]}
steps:
  - {uses: inject, with: {urls: [%q, %q]}}
  - uses: sitemap
  - id: crawl
    repeat: {max: 20, until: steps.generate.urls == 0}
    steps:
      - uses: generate
      - {uses: fetch, with: {parse: false, threads: "${{ vars.threads }}"}}
      - uses: parse
      - uses: updatedb
  - {uses: mergesegs, with: {normalize: true}}
  - {uses: mergedb, with: {filter: true}}
  - uses: invertlinks
  - {uses: dat, with: {rounds: 2, parts: "${{ vars.parts }}"}}
  - uses: extract
  - uses: dedup
  - {uses: audit, with: {to: audit.csv, fail_on: []}}
  - {uses: index, with: {shards: "${{ vars.shards }}"}}
  - {uses: export, with: {format: jsonl, to: out, changes: nightly}}
  - {uses: exec, with: {run: [cat], pages: {changes: program, columns: [url]}}}
`

// project is a folder with the plan and its workspace.
type project string

func newProject(t *testing.T, w *web) project {
	dir := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "crawl.yaml"), fmt.Appendf(nil, everyStep, w.link(0), w.link(1)), 0o644))
	return project(dir)
}

func (p project) clone(t *testing.T) project {
	dir := t.TempDir()
	assert.NoError(t, os.CopyFS(dir, os.DirFS(string(p))))
	return project(dir)
}

func (p project) store() *crawl.Store {
	return crawl.In(storage.Folder(string(p)).Sub(".crawlplan/crawls/main"))
}

type unwatched struct{}

func (unwatched) Event(journal.Event)     {}
func (unwatched) Progress(journal.Sample) {}

// run resumes the last run if that did not succeed.
func (p project) run(ctx context.Context, vars map[string]string) error {
	plan, err := plans.Load(filepath.Join(string(p), "crawl.yaml"), plans.Options{Catalog: steps.Catalog(), Vars: vars})
	if err != nil {
		return err
	}
	unfinished, err := journal.Unfinished(context.Background(), storage.Folder(plan.Workspace))
	if err != nil {
		return err
	}
	wish := journal.ResumeOptions{Resume: len(unfinished) > 0}
	summary, err := run.Local(ctx, run.Request{Plan: plan, Wish: wish, Watcher: unwatched{}, Log: slog.New(slog.DiscardHandler)})
	if err == nil && summary.State != journal.Succeeded {
		err = fmt.Errorf("the run ended as %s: %s", summary.State, summary.Error)
	}
	return err
}

// content gives all of the newest commit but times and names.
func (p project) content(t *testing.T) string {
	ctx := t.Context()
	commit, err := p.store().Latest(ctx)
	if err != nil {
		t.Error(err)
		return ""
	}
	var out strings.Builder
	for _, segment := range commit.Segments {
		fmt.Fprintln(&out, "segment", segment.Stage, segment.Applied, segment.Rows.Rows())
	}
	errs := []error{
		commit.Entries(ctx, table.Query{}).Each(func(e *record.Entry) error {
			_, err := fmt.Fprintf(&out, "%s %s %v %.9g %s %s\n", e.URL, e.Status, e.Discovery, e.Score, e.Signature, e.DuplicateOf)
			return err
		}),
		commit.EachFullPage(ctx, commit.Pages(ctx, table.Query{}), true, func(p *record.FullPage) error {
			_, err := fmt.Fprintf(&out, "%s %s %q %q %q %q\n", p.URL, p.Outcome, p.Title, p.BodyBytes, p.PlainText, p.EncodedLinks)
			return err
		}),
		commit.Inlinks(ctx, table.Query{}).Each(func(link *record.Inlink) error {
			_, err := fmt.Fprintln(&out, link.URL, link.Source, link.Anchor)
			return err
		}),
		writeAssets(ctx, &out, commit),
		commit.Audit.Rows(ctx, commit.FS).Each(func(check *record.Check) error {
			_, err := fmt.Fprintln(&out, "check", check.URL, check.Code)
			return err
		}),
		writeHits(ctx, &out, commit),
	}
	for _, err := range errs {
		if err != nil {
			t.Error(err)
		}
	}
	return out.String()
}

func writeAssets(ctx context.Context, out *strings.Builder, commit *crawl.Snapshot) error {
	bodies := commit.Packs(ctx)
	defer bodies.Close()
	return commit.AssetRows(ctx, table.Query{}).Each(func(asset *record.Asset) error {
		body, err := bodies.Read(asset.Body)
		fmt.Fprintf(out, "asset %s %s %s %q\n", asset.URL, asset.Outcome, asset.Via, body)
		return err
	})
}

func writeHits(ctx context.Context, out *strings.Builder, commit *crawl.Snapshot) error {
	if commit.Index == nil {
		return nil
	}
	index, err := indexing.Open(ctx, commit)
	if err != nil {
		return err
	}
	defer index.Close()
	result, err := index.Search(ctx, search.Request{Query: "page edition 1", Limit: 100})
	for _, hit := range result.Hits {
		fmt.Fprintf(out, "hit %s %.6g\n", hit.URL, hit.Score)
	}
	return err
}
