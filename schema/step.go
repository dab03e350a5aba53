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

// Role is a step's part in the crawl cycle. What lies outside the steps asks for a role, and never for a name.
type Role uint8

// The roles. Most steps have none, and one may have several.
const (
	// AddsSeeds has seeds in its settings urls and file.
	AddsSeeds Role = 1 << iota
	// PicksURLs makes a fetch list, within its settings top, max_pages, max_depth and where.
	PicksURLs
	// FetchesLists takes the fetch lists, or those in its setting segments. Its progress and outputs count pages,
	// errors and bytes.
	FetchesLists
	// FollowsLinks adds the targets of stored links to the db.
	FollowsLinks
	// MergesSegments may bring fetch lists from the crawls in its setting from.
	MergesSegments
	// ReadsContent reads pages under the page rules.
	ReadsContent
	// RunsProgram starts the program in its settings run and env, and declares its outputs in its setting outputs.
	RunsProgram
)

// Has tells whether a step has any of some roles.
func (r Role) Has(roles Role) bool { return r&roles != 0 }

// Step describes a step to the plan checker, the JSON Schema and the reference.
type Step struct {
	Name     string
	Summary  string // one sentence
	Doc      string // Markdown paragraphs for the reference
	Example  string // YAML: one item of a steps list
	Settings []Field
	Outputs  []Field
	Role     Role
	Fetches  bool // it sends requests to crawled sites, so the plan must name an agent
	// Access tells what the step uses with these settings. Those not known before the run are left out of with.
	Access func(with Values) []Access
	// Check finds mistakes that no single Field can express. It may be nil. It is called once all of with is known,
	// and before that if only secrets are missing: those then stand as the plan spells them.
	Check func(with Values) []Problem
	// Refine gives the description of one use of a step whose outputs, role or access depend on its settings. What is
	// not known before the run is left out of with. It may be nil.
	Refine func(step Step, with Values) Step
	// Recap says in a line of the run's summary what the step did, under a label of at most 8 letters. It gets the sums
	// of its outputs over all rounds and items, and the outputs of the last. It may be nil.
	Recap func(sum, last map[string]int64) (label, line string)
}

// Catalog is all that a plan may use.
type Catalog struct {
	Steps  []Step
	Record []Field // the names that a Filter sees
}

// RoleOf gives the role of the step with a name.
func (c Catalog) RoleOf(name string) Role {
	for _, step := range c.Steps {
		if step.Name == name {
			return step.Role
		}
	}
	return 0
}
