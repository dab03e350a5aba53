package document

import "encoding/json"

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

// Encode gives the outline as it is stored: a JSON list, or nothing.
func (o Outline) Encode() []byte {
	if len(o) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(o) // numbers and strings cannot fail
	return encoded
}

// DecodeOutline reads what Encode has written.
func DecodeOutline(stored []byte) (outline Outline, err error) {
	if len(stored) > 0 {
		err = json.Unmarshal(stored, &outline)
	}
	return outline, err
}
