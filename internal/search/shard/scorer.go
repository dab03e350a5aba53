package shard

import (
	"errors"
	"math"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/segfile"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// The constants of the ranking formula, which is BM25F with three bonuses. docs/search.md spells it out.
const (
	k1                 = 1.5
	functionWordWeight = 0.1
	menuLevel          = 0.002 // of a clause that a page has only in its menus
	pairWeight         = 0.3   // of two query words that stand side by side on the page too
	titleBonus         = 0.5   // for a title that is just the query
	stemmedNameShare   = 0.5   // for a name that is the query only once both are stemmed
)

// fieldWeights gives what an occurrence in each field counts, and BM25's b: how much less it counts in a long field.
var fieldWeights = [search.Fields]struct{ weight, b float64 }{
	titleField: {2, 0.75}, textField: {1, 0.75}, urlField: {1, 0.75}, anchorField: {1, 0.75},
	headingField: {0.5, 0.3}, // on top of what its words count in the text
}

// spellingWeights are what an occurrence adds to a count in spellingField, which has the words of all ranked fields.
var spellingWeights = [menuField + 1]uint32{titleField: 2, textField: 1, urlField: 1, anchorField: 1, headingField: 1}

var nameBonuses = [...]struct {
	source uint8
	bonus  float64
}{{titleName, 1}, {urlName, 0.25}, {anchorName, 0.5}, {headingName, 0.5}}

// scorer is a query with the statistics of the whole index.
type scorer struct {
	query.Query
	weights  []float64 // of one occurrence of each clause in the query
	total    float64   // the weight of the whole query
	averages [search.Fields]float64
}

func newScorer(call search.Call) (*scorer, error) {
	parsed, err := query.Parse(call.Query, call.Statistics.PageFields...)
	if err != nil {
		return nil, err
	}
	statistics := call.Statistics
	if len(statistics.DocsWithClause) != len(parsed.Clauses) {
		return nil, errors.New("the statistics are not those of the query")
	}
	f := &scorer{Query: parsed, weights: make([]float64, len(parsed.Clauses))}
	for i, clause := range parsed.Clauses {
		matching := statistics.DocsWithClause[i]
		if clause.Role == query.Excluded {
			continue
		}
		f.weights[i] = math.Log1p((float64(statistics.Documents-matching) + 0.5) / (float64(matching) + 0.5))
		if isStopWord(clause) {
			f.weights[i] *= functionWordWeight
		}
		if matching > 0 {
			f.total += f.weights[i] * float64(clause.Times)
		}
	}
	for field := range f.averages {
		f.averages[field] = float64(max(statistics.Words[field], 1)) / float64(max(statistics.DocsWithField[field], 1))
	}
	return f, nil
}

func isStopWord(clause query.Clause) bool {
	return len(clause.Words) == 1 && !clause.Prefix && clause.Role == query.Optional && tokens.IsFunctionWord(clause.Words[0])
}

// frequency is what so many occurrences in one field of a document count for.
func (f *scorer) frequency(doc *facts, in segfile.Field, times uint32) float64 {
	if in == spellingField { // its counts are weighted already
		in = textField
	}
	field := fieldWeights[in]
	return float64(times) * field.weight / (1 - field.b + field.b*float64(doc.Lengths[in])/f.averages[in])
}

func saturated(frequency float64) float64 { return frequency * (k1 + 1) / (frequency + k1) }

// titleScore grows with the share of the title that is query, and steeply with the share of the query that is in the
// title: it is for those who look for a page by name, and leaves a long question to BM25F.
func (f *scorer) titleScore(doc *facts, weight float64, words uint32) float64 {
	if words == 0 {
		return 0
	}
	ofQuery := weight * weight / (f.total * f.total)
	return titleBonus * f.total * ofQuery * ofQuery * min(1, float64(words)/float64(doc.Lengths[titleField]))
}

// nameScore is for a page that has the query as a name. The sources are bits, and stemmed includes exact.
func (f *scorer) nameScore(exact, stemmed uint8) (score float64) {
	for _, name := range nameBonuses {
		switch {
		case exact&name.source != 0:
			score += name.bonus
		case stemmed&name.source != 0:
			score += name.bonus * stemmedNameShare
		}
	}
	return score * f.total
}

// rankFactor levels off, so that a hub with a thousand times the mean rank does not win every search.
func rankFactor(rank, weight float64) float64 {
	rank = max(rank, 0)
	return 1 + weight*rank/(rank+1)
}
