package shard

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/intern"
	"github.com/crawlplan/crawlplan/internal/search/segfile"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// inverter turns documents into the terms of a new segment.
type inverter struct {
	*segfile.Writer
	vocabulary
	facts    []facts
	language tokens.Language // of the document at hand
	counted  []uint32        // its words whose spelling is yet to be added
	names    []name          // its names
}

// vocabulary holds the words that have come since the last spill, so that each is stemmed once.
type vocabulary struct {
	indexes intern.Table
	words   []word
	forms   []wordForms // of each of words
}

// wordOverhead is what a word takes in a vocabulary beyond its text.
const wordOverhead = intern.EntryBytes + 128

// word has the terms of a lower-case word in one language. They are added when they are first needed.
type word struct {
	stems              [menuField + 1]segfile.Term // in each field
	spelling, accented segfile.Term
	count              uint32 // for spelling, in the document at hand
}

type wordForms struct{ stem, folded string }

func newVocabulary() vocabulary { return vocabulary{indexes: intern.NewTable()} }

func newInverter(ctx context.Context, fs storage.FS) (*inverter, error) {
	file, err := segfile.NewWriter(ctx, fs, 2*table.BufferSize(ctx)-CallerBuffer(ctx))
	if err != nil {
		return nil, err
	}
	return &inverter{Writer: file, vocabulary: newVocabulary()}, nil
}

func (v *inverter) add(doc Document, language tokens.Language) error {
	if err := v.StartDocument(doc.URL, doc.storedValues()...); err != nil {
		return err
	}
	v.language = language
	known := facts{Live: true, Rank: doc.Rank, Site: search.SiteOf(doc.URL)}
	anchors, headings := doc.Anchors.Texts(), sectionHeadings(doc)
	for f, texts := range [...][]string{
		titleField: {doc.Title}, textField: {doc.Text}, urlField: {wordsOfURL(doc.URL)}, anchorField: anchors, headingField: headings, menuField: {doc.Menus},
	} {
		length, err := v.addWords(segfile.Field(f), texts)
		if err != nil {
			return err
		}
		if f < search.Fields {
			known.Lengths[f] = length
		}
	}
	v.facts = append(v.facts, known)
	v.addSpellings()
	v.addNames(doc, anchors, headings)
	for _, domain := range domainsOf(doc.URL) {
		v.AddCount(v.Term(hostField, domain), 1)
	}
	v.AddCount(v.Term(idField, doc.URL), 1)
	if err := v.addFilters(doc); err != nil {
		return err
	}
	return v.spillIfFull()
}

// addWords inverts the texts of one field, and counts their words.
func (v *inverter) addWords(f segfile.Field, texts []string) (length uint32, err error) {
	weight := spellingWeights[f]
	for _, text := range texts {
		for token := range tokens.All(text) {
			index := v.wordIndex(token.Lower)
			w := &v.words[index]
			if w.stems[f] == 0 {
				v.addTerms(index, f, token.Lower)
			}
			v.AddWord(w.stems[f])
			if w.count == 0 && weight > 0 {
				v.counted = append(v.counted, index)
			}
			w.count += weight
			length++
			if v.Full() {
				if err := v.spill(); err != nil {
					return 0, err
				}
			}
		}
		v.AddWord(0)
	}
	return length, nil
}

func (v *inverter) wordIndex(lower []byte) uint32 {
	index, added := v.indexes.Add(uint16(v.language[0])<<8|uint16(v.language[1]), lower)
	if added {
		spelled := string(lower)
		v.words, v.forms = append(v.words, word{}), append(v.forms, wordForms{v.language.Term(spelled), tokens.Fold(spelled)})
		v.Charge(wordOverhead + 2*len(lower))
	}
	return index
}

func (v *inverter) addTerms(index uint32, f segfile.Field, lower []byte) {
	w, forms := &v.words[index], v.forms[index]
	w.stems[f] = v.Term(f, forms.stem)
	if f == menuField || w.spelling != 0 {
		return
	}
	w.spelling = v.Term(spellingField, forms.folded)
	if forms.folded != string(lower) {
		w.accented = v.Term(accentField, forms.folded+separator+string(lower))
	}
}

// addSpellings adds the words that have been counted.
func (v *inverter) addSpellings() {
	for _, index := range v.counted {
		w := &v.words[index]
		v.AddCount(w.spelling, w.count)
		if w.accented != 0 {
			v.AddCount(w.accented, w.count)
		}
		w.count = 0
	}
	v.counted = v.counted[:0]
}

func (v *inverter) spillIfFull() error {
	if !v.Full() {
		return nil
	}
	return v.spill()
}

func (v *inverter) spill() error {
	v.addSpellings()
	v.vocabulary = newVocabulary()
	return v.Spill()
}
