package console

import (
	"fmt"
	"html/template"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

// functions returns the template functions that depend on the console's state.
func (v *crawlView) functions() template.FuncMap {
	return template.FuncMap{
		"link":       v.link,
		"filtered":   v.filtered,
		"crawl":      func() schema.Crawl { return v.name },
		"crawls":     v.crawls,
		"otherCrawl": func() bool { return v.name != v.options.Crawl },
		"workspace":  func() string { return v.options.Workspace.Location("") },
		"onCluster":  v.onCluster,
		"hasCrawl":   func(name schema.Crawl) bool { return slices.Contains(v.crawls(), name) },
		"plan":       func() *plans.Plan { return v.options.Rules.Plan() },
		"plansIndex": func() bool {
			plan := v.options.Rules.Plan()
			return plan != nil && plan.Writes(v.name, schema.Index)
		},
		"startable": func() string {
			if v.options.Launcher == nil {
				return ""
			}
			return filepath.Base(v.options.Launcher.Plan)
		},
		"cancellable": func(run runs.Brief) bool {
			return run.Live() && v.options.Launcher != nil && v.options.Launcher.Owns(run.Header)
		},
	}
}

// link returns the address of a page of this crawl, with a query of keys and values. Empty values are left out.
func (v *crawlView) link(path string, query ...any) string {
	values := url.Values{}
	if v.name != v.options.Crawl {
		values.Set("crawl", string(v.name))
	}
	for i := 0; i+1 < len(query); i += 2 {
		if value := formValue(query[i+1]); value != "" {
			values.Set(fmt.Sprint(query[i]), value)
		}
	}
	return (&url.URL{Path: path, RawQuery: values.Encode()}).String()
}

// filtered returns the address of the start of a list of URLs, with more keys and values.
func (v *crawlView) filtered(f browse.Filter, query ...any) string {
	return v.link("/urls", append(query, "text", f.Text, "host", f.Host, "status", f.Status, "depth", f.Depth, "where", f.Where, "limit", f.Limit)...)
}

// formValue writes a parameter as a form holds it.
func formValue(value any) string {
	number, optional := value.(*int)
	switch {
	case !optional:
		return fmt.Sprint(value)
	case number == nil:
		return ""
	}
	return fmt.Sprint(*number)
}
