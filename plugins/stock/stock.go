// Package stock holds the filters and normalizers that a plan names with uses. They are written on the public SDK,
// and read Nutch's rule files.
package stock

import "github.com/crawlplan/crawlplan/plugins/sdk"

// Revision is part of every chain's digest. Raise it when a stock plugin's answers change, so that crawls go over
// their stored links again.
const Revision = "stock 1"

// All lists the stock plugins.
func All() []sdk.Plugin {
	return []sdk.Plugin{
		sdk.Filter("regex", "The first +pattern or -pattern found in the URL decides. With no match, the URL is rejected.", (*regexFilter).decide),
		sdk.Filter("prefix", "Accepts only URLs that start with a listed prefix.", (*prefixFilter).decide),
		sdk.Normalizer("basic", "Gives equal URLs one spelling: case, port, dot segments, escapes and international hosts. Drops the fragment.", (*basic).decide),
	}
}
