package browse

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/charset"
)

const (
	maxCompared  = 1 << 20 // bytes of each version, after the start that they share
	wordsAround  = 60      // a change; spaces and punctuation count as words
	firstWordKey = 0x10000 // no rune from here on is a surrogate
)

// Comparison is what has changed between two versions of a page.
type Comparison struct {
	Old    record.PageView `json:"old"` // without text and links
	New    record.PageView `json:"new"`
	Pieces []Piece         `json:"pieces"` // none if the versions read the same
	Cut    bool            `json:"cut"`    // their ends were too long to compare
}

// Piece is a stretch of text that is the same, removed or added. One that is omitted stands for more of the same.
type Piece struct {
	Kind string `json:"kind"` // same, removed, added or omitted
	Text string `json:"text"`
}

// Compare compares the text, or the source, of the versions of a URL that two segments hold.
func (c *Crawl) Compare(ctx context.Context, url, oldSegment, newSegment string, source bool) (Comparison, error) {
	var rows [2]record.PageView
	var texts [2]string
	for i, segment := range []string{oldSegment, newSegment} {
		page, err := c.storedVersion(ctx, url, segment, source)
		if err != nil {
			return Comparison{}, err
		}
		rows[i], texts[i] = rowView(&page.Page, segment), page.PlainText
		if source {
			decoded, _ := charset.Decode(page.MarkupBytes(), page.MarkupType(), charset.HTML)
			texts[i] = string(decoded)
		}
		if source && strings.ContainsRune(texts[i], 0) {
			return Comparison{}, InputError{errors.New("this body is not text, so its source cannot be compared")}
		}
	}
	pieces, cut := compareTexts(texts[0], texts[1])
	return Comparison{rows[0], rows[1], pieces, cut}, nil
}

// wordPattern takes one character at a time in the scripts that put no spaces between words.
var wordPattern = regexp.MustCompile(`(?s)[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\pL\pM\pN]+|\s+|.`)

func compareTexts(before, after string) (pieces []Piece, cut bool) {
	if before == after {
		return []Piece{}, false
	}
	skipped := sharedStart(before, after)
	before, after = before[skipped:], after[skipped:]
	// The library compares runes, so each distinct word becomes one.
	var words []string
	keys := map[string]rune{}
	encode := func(whole string) (encoded []rune) {
		for _, word := range wordPattern.FindAllString(text.Prefix(whole, maxCompared), -1) {
			if _, known := keys[word]; !known {
				keys[word] = rune(firstWordKey + len(words))
				words = append(words, word)
			}
			encoded = append(encoded, keys[word])
		}
		return encoded
	}
	add := func(kind string, encoded []rune) {
		var decoded strings.Builder
		for _, key := range encoded {
			decoded.WriteString(words[key-firstWordKey])
		}
		pieces = append(pieces, Piece{kind, decoded.String()})
	}
	differ := diffmatchpatch.New() // after a second it settles for a coarser answer
	diffs := differ.DiffCleanupSemantic(differ.DiffMainRunes(encode(before), encode(after), false))
	for i, diff := range diffs {
		switch encoded := []rune(diff.Text); {
		case diff.Type == diffmatchpatch.DiffDelete:
			add("removed", encoded)
		case diff.Type == diffmatchpatch.DiffInsert:
			add("added", encoded)
		case len(encoded) <= 3*wordsAround:
			add("same", encoded)
		default:
			if i > 0 {
				add("same", encoded[:wordsAround])
			}
			add("omitted", nil)
			if i < len(diffs)-1 {
				add("same", encoded[len(encoded)-wordsAround:])
			}
		}
	}
	return pieces, max(len(before), len(after)) > maxCompared
}

// sharedStart gives how much of two long texts can be skipped, so that their first difference is always compared.
func sharedStart(before, after string) int {
	shared := 0
	for shared < min(len(before), len(after)) && before[shared] == after[shared] {
		shared++
	}
	return len(text.Prefix(before, max(0, shared-maxCompared/2)))
}
