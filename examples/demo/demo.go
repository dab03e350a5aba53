// Package demo holds the site and the plan of the demo command.
package demo

import (
	"embed"
	"io/fs"
	"net/http"
)

// Plan is the text of the demo's plan. Its var site is the URL at which Site is served.
//
//go:embed crawl.yaml
var Plan string

//go:embed site
var files embed.FS

// Site serves a dozen pages, with a redirect, a broken link and a robots.txt rule among them.
func Site() http.Handler {
	pages, _ := fs.Sub(files, "site") // fails only for a malformed name
	site := http.NewServeMux()
	site.Handle("/", http.FileServerFS(pages))
	site.Handle("/tide-table", http.RedirectHandler("/tides.html", http.StatusMovedPermanently))
	return site
}
