// Command crawlplan checks and runs crawl plans, and reads what they stored.
package main

import "github.com/crawlplan/crawlplan/runner/api"

func main() { api.Main() }
