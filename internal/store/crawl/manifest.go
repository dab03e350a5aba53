package crawl

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Format is the version of the stored format that this release writes, and the newest that it reads.
const Format = 2

// The patterns of new files' names.
const (
	DBFiles      = "db/*.parquet"
	SiteFiles    = "sites/*.parquet"
	ScoreFiles   = "scores/*.parquet"
	LinkFiles    = "links/*.parquet"
	SegmentFiles = "segments/*.parquet"
	CursorFiles  = "cursors/*.parquet"
	// WorkFiles are passed from one phase of a step to the next, and no commit names them.
	WorkFiles   = "work/*.parquet"
	WorkFolders = "work/*"
)

// Manifest is one commit: the whole state of a crawl.
type Manifest struct {
	Format int       `json:"format"`
	Number int64     `json:"number"` // 0 before the first commit
	Time   time.Time `json:"time"`
	By     Origin    `json:"by"`

	DB   table.Table `json:"db"` // of record.Entry
	URLs int64       `json:"urls"`
	// HasDuplicates is false only if no entry names another as the page that it duplicates.
	HasDuplicates bool `json:"has_duplicates,omitempty"`
	// AdmittedBy is the digest of the URL rules that updatedb has put every stored link through. Empty: none has.
	AdmittedBy string `json:"admitted_by,omitempty"`

	Sites    table.Table `json:"sites,omitempty"` // of record.Site
	Accepted Accepted    `json:"accepted,omitempty"`

	Scores table.Table `json:"scores"` // of record.Score
	// Rank is the link analysis's note on the scores. Whatever else changes them clears it.
	Rank json.RawMessage `json:"rank,omitempty"`

	Segments []Segment `json:"segments"` // sorted by name
	// LastSegment is the greatest segment name that the crawl has held, in a row or as a segment.
	LastSegment string `json:"last_segment,omitempty"`
	// PagesVersion changes whenever some URL's newest version may have.
	PagesVersion string `json:"pages_version,omitempty"`
	Tried        Tried  `json:"tried,omitzero"`

	Assets   Assets            `json:"assets,omitzero"`
	Links    Links             `json:"links"`
	Extracts []Extracts        `json:"extracts,omitempty"` // the newest first
	Index    *Index            `json:"index,omitempty"`
	Cursors  map[string]Cursor `json:"cursors,omitempty"`
	Audit    Audit             `json:"audit,omitzero"`
	Purged   []string          `json:"purged,omitempty"` // domains that are kept out
	// Floor is the least number that a commit needs to be part of the history; a purge replaces those below.
	Floor int64 `json:"floor,omitempty"`
}

// Origin is what made a commit.
type Origin struct {
	Run     string          `json:"run,omitempty"` // empty for a command
	Step    string          `json:"step"`          // a step's path, or a command's name
	Outcome json.RawMessage `json:"outcome,omitempty"`
}

// Tried lists the segments that the last run to fetch has fetched.
type Tried struct {
	Run      string   `json:"run"`
	Segments []string `json:"segments"`
}

// Links is the inverted link table, and what it was made from.
type Links struct {
	Rows         table.Run `json:"rows"` // of record.Inlink
	PagesVersion string    `json:"pages_version,omitempty"`
	Chain        string    `json:"chain,omitempty"` // the digest of the URL chain
	// StaleFrom, if it is set, says that the table is right but for the URLs of the segments from this name on.
	StaleFrom string `json:"stale_from,omitempty"`
}

// Index is the built-in search index. The store knows only its files.
type Index struct {
	Files []datafile.File `json:"files"`
	State json.RawMessage `json:"state"`
}

// Cursor is what was last delivered to some place outside the crawl. A rollback or purge leaves cursors as they
// are, so the next delivery sees the difference.
type Cursor struct {
	Rows  table.Table     `json:"rows"`
	State json.RawMessage `json:"state,omitempty"`
	Where string          `json:"where,omitempty"` // a digest of the expression that chose the pages
	// Assets is the assets and redirects that an archive with changes has been given.
	Assets table.Run `json:"assets,omitempty"`
	// Guessed says that a repair has listed pages that may never have been delivered, so max_delete cannot judge by it.
	Guessed bool `json:"guessed,omitempty"`
}

// SetCursor sets one cursor.
func (m *Manifest) SetCursor(name string, cursor Cursor) {
	if m.Cursors == nil {
		m.Cursors = map[string]Cursor{}
	}
	m.Cursors[name] = cursor
}

// PagesChanged marks all that was made from the pages as stale.
func (m *Manifest) PagesChanged() { m.PagesVersion, m.Links.StaleFrom = rand.Text()[:16], "" }

// PagesChangedIn is PagesChanged for the URLs of one segment alone.
func (m *Manifest) PagesChangedIn(segment string) {
	from := min(m.Links.StaleFrom, segment)
	if m.Links.PagesVersion == m.PagesVersion {
		from = segment
	}
	m.PagesChanged()
	m.Links.StaleFrom = from
}

// RevisitLinks makes the next updatedb go over all stored links.
func (m *Manifest) RevisitLinks() { m.AdmittedBy = "" }

// HasCurrentLinks tells whether the link table is what inverting the pages with this URL chain would give.
func (m *Manifest) HasCurrentLinks(chainDigest string) bool {
	return m.Links.PagesVersion == m.PagesVersion && (m.Links.Chain == chainDigest || m.PagesVersion == "")
}

// IsPurged tells whether a URL belongs to a domain that is kept out.
func (m *Manifest) IsPurged(key urlkey.Key) bool {
	return slices.ContainsFunc(m.Purged, func(domain string) bool { return urlkey.InDomain(key, domain) })
}

// Files lists every file that the commit names. One that segments share is listed for each.
func (m *Manifest) Files() []datafile.File {
	rows := slices.Concat(m.DB.Files(), m.Sites.Files(), m.Scores.Files(), m.Links.Rows, m.Audit.Checks)
	for _, cursor := range m.Cursors {
		rows = slices.Concat(rows, cursor.Rows.Files(), cursor.Assets)
	}
	files := append(Stored{Rows: rows}.files(), m.Assets.Files()...)
	for _, segment := range m.Segments {
		files = append(files, segment.files()...)
	}
	for _, extracts := range m.Extracts {
		files = append(files, extracts.Files()...)
	}
	if m.Index != nil {
		files = append(files, m.Index.Files...)
	}
	return files
}

// A manifest or checkpoint is a JSON object whose last member is the SHA-256 of the bytes before that member.
const checksumMember = `,"sha256":"%x"}` + "\n"

var checksumEnding = regexp.MustCompile(`,"sha256":"[0-9a-f]{64}"}\n$`)

func encodeChecked(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	text = text[:len(text)-1]
	return fmt.Appendf(text, checksumMember, sha256.Sum256(text)), nil
}

func decodeChecked(text []byte, value any) error {
	body := text[:max(0, bytes.LastIndex(text, []byte(`,"sha256":`)))]
	if string(text[len(body):]) != fmt.Sprintf(checksumMember, sha256.Sum256(body)) {
		return datafile.ErrChecksum
	}
	return json.Unmarshal(text, value)
}

func decodeManifest(text []byte, location string) (*Manifest, error) {
	manifest := &Manifest{}
	damage := decodeChecked(text, manifest)
	if damage == nil && manifest.Format <= Format {
		return manifest, nil
	}
	// A newer format may differ in everything but this member.
	var header struct{ Format int }
	if json.Unmarshal(text, &header) == nil && header.Format > Format {
		newer := fmt.Sprintf("is in format %d, and this crawlplan reads up to format %d", header.Format, Format)
		if checksumEnding.Match(text) && decodeChecked(text, &header) != nil { // the damage may be to that very number
			return nil, &datafile.DamageError{Location: location, Cause: fmt.Errorf("%w, or else it %s", datafile.ErrChecksum, newer)}
		}
		return nil, fmt.Errorf("%s %s: upgrade it", location, newer)
	}
	return nil, &datafile.DamageError{Location: location, Cause: damage}
}
