package schema

// Part is a part of a crawl. Steps declare the parts that they use, so that a plan whose result could depend on
// timing is refused.
type Part string

// The parts of a crawl.
const (
	DB     Part = "db"
	Pages  Part = "pages" // each URL's newest version, and the fetch lists
	Scores Part = "scores"
	Links  Part = "links"
	Index  Part = "index"
	// Layout is how pages are grouped in segments. A plain merge writes it and changes no page, so it may run
	// beside steps that only read pages.
	Layout Part = "segments"
)

// Access is what a step uses of one crawl.
type Access struct {
	Crawl  Crawl // empty: the step's own
	Reads  []Part
	Writes []Part
}

// Step describes a step to the plan checker, the JSON Schema and the reference.
type Step struct {
	Name     string
	Summary  string // one sentence
	Doc      string // Markdown paragraphs for the reference
	Example  string // YAML: one item of a steps list
	Settings []Field
	Outputs  []Field
	Fetches  bool // it sends requests to crawled sites, so the plan must name an agent
	// Access tells what the step uses with these settings. Those not known before the run are left out of with.
	Access func(with Values) []Access
	// Check finds mistakes that no single Field can express. It may be nil. It is called once all of with is known.
	Check func(with Values) []Problem
}

// Catalog is all that a plan may use.
type Catalog struct {
	Steps  []Step
	Record []Field // the names that a Filter sees
}
