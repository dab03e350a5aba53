package shard

import (
	"errors"
	"fmt"
	"slices"

	segmentapi "github.com/blevesearch/scorch_segment_api/v2"
	zap "github.com/blevesearch/zapx/v17"

	"github.com/crawlplan/crawlplan/internal/search/segfile"
)

// An index of format 1 is searched as it is until the index step rebuilds it. Its segments are in Bleve's zap format.
// They lack the headings, menus, names and filters, so a page scores as it did.

// format1Fields is the number of its ranked fields.
const format1Fields = 4

var errFormat1 = errors.New("an earlier release built this index, so it cannot filter by language or type: run the index step again")

var zapFields = map[segfile.Field]string{
	titleField: "title", textField: "text", urlField: "url", anchorField: "anchor", spellingField: "spelling", hostField: "host", idField: "_id",
}

// zapSegment is a cursor that any number of goroutines can share. Its file is mapped into memory.
type zapSegment struct{ segmentapi.Segment }

func openZap(path string) (zapSegment, error) {
	opened, err := new(zap.ZapPlugin).Open(path)
	if err != nil {
		return zapSegment{}, fmt.Errorf("open %s: %w", path, err)
	}
	return zapSegment{opened}, nil
}

func (z zapSegment) Lookup(field segfile.Field, term string) (*segfile.Postings, error) {
	dictionary, err := z.Dictionary(zapFields[field])
	if err != nil {
		return nil, err
	}
	list, err := dictionary.PostingsList([]byte(term), nil, nil)
	if err != nil {
		return nil, err
	}
	p, located := &segfile.Postings{}, list.Iterator(true, false, true, nil)
	p.Positions = func(to []uint32, i int) ([]uint32, error) {
		posting, err := located.Advance(uint64(p.Docs[i]))
		if err != nil {
			return nil, err
		}
		return appendZapPositions(to, posting.Locations()[0]), nil
	}
	for postings := list.Iterator(true, false, false, nil); ; {
		posting, err := postings.Next()
		if posting == nil {
			return p, err
		}
		p.Docs, p.Counts = append(p.Docs, uint32(posting.Number())), append(p.Counts, uint32(posting.Frequency()))
	}
}

// appendZapPositions unpacks a posting's one location, which has the last position, and the gaps between all of them.
func appendZapPositions(to []uint32, location segmentapi.Location) []uint32 {
	first, position := len(to), uint32(location.Pos())
	to = append(to, position)
	for _, gap := range slices.Backward(location.ArrayPositions()) {
		position -= uint32(gap)
		to = append(to, position)
	}
	slices.Reverse(to[first:])
	return to
}

func (z zapSegment) Scan(field segfile.Field, prefix string, visit segfile.Visitor) error {
	dictionary, err := z.Dictionary(zapFields[field])
	if err != nil {
		return err
	}
	for terms := dictionary.AutomatonIterator(nil, []byte(prefix), []byte(prefix+"\xff")); ; {
		entry, err := terms.Next()
		if entry == nil {
			return err
		}
		if err := visit([]byte(entry.Term), func() (*segfile.Postings, error) { return z.Lookup(field, entry.Term) }); err != nil {
			return err
		}
	}
}

func (z zapSegment) URL(doc uint32) (string, error) {
	id, err := z.DocID(uint64(doc))
	return string(id), err
}

func (z zapSegment) document(number uint32) (doc Document, err error) {
	values := map[string]*string{"_id": &doc.URL, "title": &doc.Title, "text": &doc.Text, "anchor": (*string)(&doc.Anchors), "language": &doc.Language}
	err = z.VisitStoredFields(uint64(number), func(name string, _ byte, value []byte, _ []uint64) bool {
		*values[name] = string(value)
		return true
	})
	return doc, err
}
