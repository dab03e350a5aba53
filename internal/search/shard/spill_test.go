package shard

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// The last page is cut by many spills, and has more positions of one word than a piece holds.
func TestSpillingChangesNoAnswer(t *testing.T) {
	random, pairs := rand.New(rand.NewPCG(1, 1)), 0
	var pages []Document
	for n := range 2500 {
		text := fmt.Sprintf("common w%d running w%d", random.IntN(3), random.IntN(5000))
		if strings.HasPrefix(text, "common w0 ") {
			pairs++
		}
		pages = append(pages, textPage(fmt.Sprint("http://a.org/", n), "en", "", text))
	}
	long := textPage("http://a.org/long", "en", "Long", "first "+strings.Repeat("x y ", 50_000)+"last")
	long.Fields = `{"note": "` + strings.Repeat("p q ", 20_000) + `r"}`
	pages = append(pages, long)

	var answers [2][]search.Result
	totals := []struct {
		query string
		want  int
	}{
		{"common", 2500}, {`"common w0 run"`, pairs}, {"runni*", 2500}, {"long", 1}, {"x y", 1}, {`"first x"`, 1}, {`"y last"`, 1},
		{`"first last"`, 0}, {`"x x"`, 0}, {`"y y"`, 0}, {`note:"q r"`, 1}, {`note:"p p"`, 0}, {"comon", 0},
	}
	for i, budget := range []int64{memory.Default, 256 << 10} {
		ctx, fs := memory.WithBudget(t.Context(), budget), storage.Folder(t.TempDir())
		update := assert.Must(StartUpdate(ctx, fs, Info{Format: Format, Fields: []string{"note"}}))
		for _, page := range pages {
			assert.NoError(t, update.Add(ctx, page))
		}
		index := assert.Must(OpenSet(ctx, fs, []Info{assert.Must(update.Finish(ctx))}))
		for _, c := range totals {
			result := assert.Must(index.Search(ctx, search.Request{Query: c.query, Limit: 3}))
			assert.Equal(t, c.want, result.Total)
			answers[i] = append(answers[i], result)
		}
		assert.NoError(t, index.Close(), update.Close())
	}
	assert.Equal(t, answers[0], answers[1])
}
