package plugins_test

import (
	"os"
	"testing"

	"github.com/crawlplan/crawlplan/internal/settings"
	"github.com/crawlplan/crawlplan/plugins"
)

func TestMain(m *testing.M) {
	plugins.ServeStockIfAsked()
	os.Exit(m.Run())
}

func TestNormalizersRunBeforeFilters(t *testing.T) {
	host := plugins.NewHost(nil)
	defer host.Close()
	chain, err := host.Chain(t.Context(), settings.URLs{Filters: []settings.Plugin{{Uses: "regex", With: map[string]any{"rules": []any{`-\.zip$`, "+."}}}}})
	if err != nil {
		t.Fatal(err)
	}
	got, err := chain.Decide(t.Context(), []string{"HTTP://A.example/x/../b#c", "http://a.example/a.%7Aip"}, plugins.Normalize|plugins.Filter)
	if err != nil || got[0] != (plugins.Verdict{URL: "http://a.example/b", Accepted: true, By: "regex +."}) || got[1].Accepted {
		t.Fatal(got, err)
	}
}
