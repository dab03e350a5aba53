package plugins_test

import (
	"context"
	"fmt"

	"github.com/crawlplan/crawlplan/plugins"
)

// The program's main function must start with plugins.ServeStockIfAsked().
func Example() {
	ctx := context.Background()
	host := plugins.NewHost(nil)
	defer host.Close()
	chain, err := host.Chain(ctx, plugins.Settings{
		Filters: []plugins.Plugin{{Uses: "regex", With: map[string]any{"rules": []string{`-\.zip$`, "+."}}}},
	})
	if err != nil {
		panic(err)
	}
	verdicts, err := chain.Decide(ctx, []string{"HTTP://Example.org/a/../b", "http://example.org/b.zip"}, plugins.Normalize|plugins.Filter)
	if err != nil {
		panic(err)
	}
	for _, verdict := range verdicts {
		fmt.Println(verdict.URL, verdict.Accepted, verdict.By)
	}
	// Output:
	// http://example.org/b true regex +.
	// http://example.org/b.zip false regex -\.zip$
}
