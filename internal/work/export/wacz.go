package export

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const waczArchive = "archive/data.warc.gz"

// waczPage is a line of pages.jsonl.
type waczPage struct {
	ID    string `json:"id"`
	URL   string `json:"url"`
	Time  string `json:"ts"`
	Title string `json:"title,omitempty"`
	Depth int32  `json:"depth"`
}

// dataPackage is the manifest of a WACZ.
type dataPackage struct {
	Profile      string         `json:"profile"`
	Version      string         `json:"wacz_version"`
	Software     string         `json:"software"`
	Created      string         `json:"created"`
	Title        string         `json:"title,omitempty"`
	MainPageURL  string         `json:"mainPageUrl,omitempty"`
	MainPageDate string         `json:"mainPageDate,omitempty"`
	Resources    []waczResource `json:"resources"`
}

type waczResource struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Hash  string `json:"hash"`
	Bytes int64  `json:"bytes"`
}

// waczWriter writes a WACZ 1.1.1 file: a ZIP of a WARC, its index, a list of its pages and a manifest.
type waczWriter struct {
	files    *zip.Writer
	manifest dataPackage
}

func (p *plan) writeWACZ(pages *table.Cursor[item]) error {
	index := newCDXIndex(p.ctx)
	defer index.close()
	listed := table.NewSorterBy(p.ctx, func(a, b *waczPage) int { return cmp.Or(cmp.Compare(a.Depth, b.Depth), strings.Compare(a.URL, b.URL)) })
	defer listed.Close()
	list := func(page *item) error {
		url := requestedURL(&page.Page)
		if _, route, isRoute := strings.Cut(page.URL, "#"); isRoute {
			url += "#" + route
		}
		return listed.Add(&waczPage{
			ID: shortDigest(credential.Strip(page.URL)), URL: asURI(url), Time: archiveTime(time.UnixMilli(page.Time)),
			Title: page.Extract.TitleOr(page.Title), Depth: page.Depth,
		})
	}
	return p.out.Replace(p.file, func(out io.Writer) error {
		w := waczWriter{zip.NewWriter(out), dataPackage{Profile: "data-package", Version: "1.1.1", Software: "crawlplan", Created: archiveTime(time.Now())}}
		err := w.add(waczArchive, func(out io.Writer) error {
			archive := newWARCWriter(out, true)
			archive.index = index.add
			return p.writeRecords(archive, pages, list)
		})
		if err != nil {
			return err
		}
		if err := index.writeTo(w.add); err != nil {
			return err
		}
		if err := w.addPages(listed.Sorted()); err != nil {
			return err
		}
		return w.finish()
	})
}

// add writes one file. One that is compressed already is stored as it is, so that a reader can fetch any part of it.
func (w *waczWriter) add(name string, write func(io.Writer) error) error {
	header := zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now().UTC()}
	if path.Ext(name) == ".gz" {
		header.Method = zip.Store
	}
	file, err := w.files.CreateHeader(&header)
	if err != nil {
		return err
	}
	hash := sha256.New()
	out := countingWriter{Writer: io.MultiWriter(file, hash)}
	err = write(&out)
	w.manifest.Resources = append(w.manifest.Resources, waczResource{path.Base(name), name, fmt.Sprintf("sha256:%x", hash.Sum(nil)), out.offset})
	return err
}

func (w *waczWriter) addPages(pages *table.Cursor[waczPage]) error {
	if first := pages.Row(); first != nil {
		w.manifest.Title, w.manifest.MainPageURL, w.manifest.MainPageDate = first.Title, first.URL, first.Time
	}
	return w.add("pages/pages.jsonl", func(out io.Writer) error {
		if err := text.WriteJSON(out, map[string]string{"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}); err != nil {
			return err
		}
		return pages.Each(func(page *waczPage) error { return text.WriteJSON(out, page) })
	})
}

func (w *waczWriter) finish() error {
	addJSON := func(name string, value any) error {
		return w.add(name, func(out io.Writer) error { return text.WriteJSON(out, value) })
	}
	if err := addJSON("datapackage.json", w.manifest); err != nil {
		return err
	}
	manifest := w.manifest.Resources[len(w.manifest.Resources)-1]
	if err := addJSON("datapackage-digest.json", map[string]string{"path": manifest.Path, "hash": manifest.Hash}); err != nil {
		return err
	}
	return w.files.Close()
}
