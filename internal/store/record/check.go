package record

import "github.com/crawlplan/crawlplan/internal/base/urlkey"

// Check is a row of the check table: what a URL answered when an audit asked for it.
type Check struct {
	urlkey.Key
	Attempt
	Audit      string `parquet:"audit,dict"`  // the id of the last audit that asked
	Anonymous  bool   `parquet:"anonymous"`   // it was asked for without credentials or cookies
	HostAbsent bool   `parquet:"host_absent"` // its host has no address, refuses connections or has a wrong certificate
	// OfPage says that the crawl has a page for the URL, and the audit asked whether that has changed.
	OfPage bool `parquet:"of_page"`
	Contents
}

// The values of Contents.Type. It is empty for a body that was not read.
const (
	TypePage   = "page"
	TypeStyle  = "style"
	TypeScript = "script"
)

// Contents is what an audit keeps of a body. Its lists have an item on each line.
type Contents struct {
	Type      string `parquet:"type,dict"`
	Title     string `parquet:"title"`
	IDs       string `parquet:"ids"`
	Refreshes bool   `parquet:"refreshes"` // the page sends its visitors on
	Links     string `parquet:"links"`     // of a style sheet or a changed page, as JSON

	Scripted bool   `parquet:"scripted"` // the page has scripts
	Scripts  string `parquet:"scripts"`  // the URLs of those that it loads
	Names    string `parquet:"names"`    // what the script, or those within the page, may use as an id
	Drawing  int32  `parquet:"drawing"`  // how likely they are to draw other ids, from 0 to 2
}
