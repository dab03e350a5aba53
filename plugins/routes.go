package plugins

import (
	"context"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
)

// runKeepingRoutes is run under the rule for routes: where pages are rendered, a route that the normalizers have
// dropped is put back before the filters judge the URL. Elsewhere #/route names no page, whatever the normalizers are.
func (c *Chain) runKeepingRoutes(ctx context.Context, stages Stages, verdicts []Verdict, open []int, onRewrite func(int, Rewrite)) error {
	routes := map[int]string{}
	for _, i := range open {
		document, route := urlkey.CutRoute(verdicts[i].URL)
		switch {
		case stages&Normalize == 0 || route == "":
		case c.keepsRoutes:
			routes[i] = route
		case route[1] == '/':
			verdicts[i].URL = document
		}
	}
	if len(routes) == 0 {
		return c.run(ctx, stages, verdicts, open, onRewrite)
	}
	withRoute := func(i int, url string) string {
		if strings.Contains(url, "#") || strings.Contains(url, "_escaped_fragment_=") { // where the ajax normalizer keeps it
			return url
		}
		return url + routes[i]
	}
	latest := map[int]string{}
	for i := range routes {
		latest[i] = verdicts[i].URL
	}
	err := c.run(ctx, Normalize, verdicts, open, func(i int, rewrite Rewrite) {
		rewrite.URL = withRoute(i, rewrite.URL)
		if onRewrite != nil && rewrite.URL != latest[i] {
			onRewrite(i, rewrite)
		}
		latest[i] = rewrite.URL
	})
	for i := range routes {
		verdicts[i].URL = withRoute(i, verdicts[i].URL)
	}
	if err != nil || stages&Filter == 0 {
		return err
	}
	return c.run(ctx, Filter, verdicts, slices.DeleteFunc(slices.Clone(open), func(i int) bool { return !verdicts[i].Accepted }), nil)
}
