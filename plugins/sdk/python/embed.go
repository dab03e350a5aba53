// Package python carries the Python SDK, so that the crawlplan binary can write it beside a new plugin.
package python

import _ "embed"

//go:embed crawlplan_sdk.py
var source string

// Source gives the content of crawlplan_sdk.py.
func Source() string { return source }
