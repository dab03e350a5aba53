package parse

import "golang.org/x/net/html"

// Build is the builder alone, without the library behind it.
func Build(markup []byte) *html.Node {
	c := acquireCollector("")
	defer c.release()
	return build(markup, builderBudget(markup), c, new(slabs))
}
