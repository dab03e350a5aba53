package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// buildFrameworkSite gives a folder with one of the sites in testdata/frameworks, bundled as for production.
func buildFrameworkSite(p *testProject, name string) string {
	modules, folder := testenv.NodeModules(p.t, "frameworks"), p.path("site")
	assert.NoError(p.t, os.CopyFS(folder, os.DirFS(filepath.Join("testdata", "frameworks", name))))
	if name == "docsify" {
		p.write("site/app.js", string(assert.Must(os.ReadFile(filepath.Join(modules, "docsify/dist/docsify.min.js")))))
		p.write("site/app.css", string(assert.Must(os.ReadFile(filepath.Join(modules, "docsify/dist/themes/core.min.css")))))
		return folder
	}
	entry := assert.Must(filepath.Glob(filepath.Join(folder, "app.js*")))[0]
	p.shell("site", "env", "NODE_PATH="+modules, filepath.Join(modules, ".bin", "esbuild"), entry,
		"--bundle", "--minify", "--splitting", "--format=esm", "--jsx=automatic", "--outdir=.", "--allow-overwrite")
	return folder
}

func TestInitsPlanCrawlsSitesMadeWithFrameworks(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "chromium-headless-shell")
	for name, routePrefix := range map[string]string{"docsify": "/#", "react": "", "vue": "/#"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			folder := buildFrameworkSite(p, name)
			site := newWebsite(t, routes{"*": func(out http.ResponseWriter, in *http.Request) {
				file := filepath.Join(folder, in.URL.Path)
				if filepath.Ext(file) == "" {
					file = filepath.Join(folder, "index.html")
				}
				http.ServeFile(out, in, file)
			}})
			p.run("init", site.URL)
			plan, _, _ := strings.Cut(p.read("crawl.yaml"), "  - uses: dat")
			p.write("crawl.yaml", strings.Replace(plan, "render:\n", "assets: {from: host}\nrender:\n  timeout: 2m\n", 1)+
				"  - {uses: export, with: {format: jsonl, to: out, columns: [url, content]}}\n")
			p.run("run")

			want := map[string]string{"/": "Welcome", routePrefix + "/tides": "Tides", routePrefix + "/guide/mooring": "Mooring"}
			if name == "docsify" {
				want["/#/gone"] = "(gone)"
			}
			assert.Equal(t, want, (&drawnSite{p, site}).pages())
			assert.Contains(t, p.run("page", "--stored", site.URL+routePrefix+"/tides").stdout, "The moon pulls the sea")
		})
	}
}
