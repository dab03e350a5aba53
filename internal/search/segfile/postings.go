package segfile

// Postings is the documents that have a term.
type Postings struct {
	Docs   []uint32 // in rising order
	Counts []uint32 // for each of Docs
	// Positions appends the term's positions in Docs[i]. Successive calls must be for later documents.
	Positions func(to []uint32, i int) ([]uint32, error)
}

// place is where a term's two lists lie.
type place struct {
	start                     int64
	docsBytes, positionsBytes int
}

// readPostings decodes the list of documents. Each has its distance from the one before, its count and, in a field
// with positions, the bytes that those take. A document that a spill has cut in two is listed twice.
func (c *Cursor) readPostings(at place) (*Postings, error) {
	data, err := c.postings.read(at.start, at.docsBytes)
	if err != nil {
		return nil, err
	}
	most := min(len(data)/2, c.file.Len())
	p := &Postings{Docs: make([]uint32, 0, most), Counts: make([]uint32, 0, most)}
	var starts []int64 // of each document's positions, and then their end
	if at.positionsBytes > 0 {
		starts = append(make([]int64, 0, most+1), at.start+int64(at.docsBytes))
	}
	doc, last := 0, 0
	for list := decoder(data); len(list) > 0; {
		distance := list.varint()
		if distance == restart {
			doc = 0
			continue
		}
		doc += distance
		if doc != last {
			p.Docs, p.Counts, last = append(p.Docs, uint32(doc-1)), append(p.Counts, 0), doc
			if starts != nil {
				starts = append(starts, starts[len(starts)-1])
			}
		}
		p.Counts[len(p.Counts)-1] += uint32(list.varint())
		if starts != nil {
			starts[len(starts)-1] += int64(list.varint())
		}
	}
	positions := window{file: c.file}
	p.Positions = func(to []uint32, i int) ([]uint32, error) {
		data, err := positions.read(starts[i], int(starts[i+1]-starts[i]))
		return appendPositions(to, data), err
	}
	return p, nil
}

func appendPositions(to []uint32, list decoder) []uint32 {
	for position := 0; len(list) > 0; {
		distance := list.varint()
		if distance == restart {
			position = 0
			continue
		}
		position += distance
		to = append(to, uint32(position))
	}
	return to
}
