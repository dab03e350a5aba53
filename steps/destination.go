package steps

import (
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/schema"
)

// Destination is where a step hands pages to, and how it chooses them.
type Destination struct {
	Name    string // such as "the index" or "the export to out/pages.csv"
	IsIndex bool
	BuiltIn bool   // it is the crawl's own index
	Cursor  string // lists what it was given; empty if the crawl keeps no such list, or its name is not known

	Format      string
	Where       schema.Filter
	SkipNoIndex bool
}

// DestinationOf describes a step that indexes or exports pages, from those of its settings that are known. For any
// other step it gives nil.
func DestinationOf(uses string, with schema.Values) *Destination {
	switch uses {
	case "index":
		settings, _ := schema.Decode[indexSettings](with)
		return settings.destination()
	case "exec":
		if settings, _ := schema.Decode[execSettings](with); settings.Pages != nil {
			return &Destination{
				Name: "the rows for " + strings.Join(settings.Run, " "), Cursor: settings.Pages.cursor(),
				Format: settings.Pages.Format, Where: settings.Pages.Where, SkipNoIndex: settings.Pages.SkipNoIndex,
			}
		}
	case "export":
		settings, _ := schema.Decode[exportSettings](with)
		step := exportPages{configured[exportSettings]{with: settings}}
		return &Destination{
			Name: "the export to " + credential.Strip(string(settings.To)), Cursor: step.cursor(),
			Format: settings.Format, Where: settings.Where, SkipNoIndex: settings.SkipNoIndex,
		}
	}
	return nil
}

func (s indexSettings) destination() *Destination {
	if s.To == nil {
		return &Destination{Name: "the index", IsIndex: true, BuiltIn: true, SkipNoIndex: true}
	}
	outside := &Destination{Name: "the " + s.To.Type + " index " + s.To.Index, IsIndex: true, SkipNoIndex: true}
	outside.Name = strings.TrimSpace(outside.Name)
	if !strings.Contains(s.To.URL, "${{") { // a secret that is not set
		outside.Cursor = externalIndex{&index{configured: configured[indexSettings]{with: s}}}.cursor()
	}
	return outside
}

// DestinationOfCursor describes the destination behind a cursor, for lack of the plan that made it.
func DestinationOfCursor(cursor string) Destination {
	if strings.HasPrefix(cursor, "index:") {
		return Destination{Name: "an outside index", IsIndex: true, Cursor: cursor, SkipNoIndex: true}
	}
	for _, prefix := range []string{folderCursor, fileCursor} {
		if place, found := strings.CutPrefix(cursor, prefix); found {
			return Destination{Name: "the export to " + credential.Strip(place), Cursor: cursor}
		}
	}
	return Destination{Name: "the change feed " + strings.TrimPrefix(cursor, changesCursor), Cursor: cursor}
}
