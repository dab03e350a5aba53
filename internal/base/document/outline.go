package document

import (
	"encoding/binary"
	"errors"
)

// Heading is a heading of a page's content. Its places are offsets in bytes.
type Heading struct {
	Level    int    `json:"level"`
	Fragment string `json:"fragment,omitempty"` // the id that leads to it, not yet escaped for a URL
	Start    int    `json:"start"`              // of its words in the plain text
	End      int    `json:"end"`
	Markdown int    `json:"markdown"` // the start of its line in the Markdown
}

// Outline is the headings of a page's content, in order.
type Outline []Heading

// Encode gives the outline as it is stored. A heading is five varints, of which the last is the length of its fragment,
// and then the fragment.
func (o Outline) Encode() (stored []byte) {
	for _, h := range o {
		for _, number := range [...]int{h.Level, h.Start, h.End, h.Markdown, len(h.Fragment)} {
			stored = binary.AppendUvarint(stored, uint64(number))
		}
		stored = append(stored, h.Fragment...)
	}
	return stored
}

var errOutline = errors.New("the page's outline cannot be read")

// DecodeOutline reads what Encode has written.
func DecodeOutline(stored []byte) (outline Outline, err error) {
	for len(stored) > 0 {
		var h Heading
		var length int
		for _, field := range [...]*int{&h.Level, &h.Start, &h.End, &h.Markdown, &length} {
			number, size := binary.Uvarint(stored)
			if size <= 0 {
				return nil, errOutline
			}
			*field, stored = int(number), stored[size:]
		}
		if length < 0 || length > len(stored) {
			return nil, errOutline
		}
		h.Fragment, stored = string(stored[:length]), stored[length:]
		outline = append(outline, h)
	}
	return outline, nil
}
