package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestAScratchTableIsReadManyTimesAndSeeks(t *testing.T) {
	type row struct {
		urlkey.Key
		Run     int32
		Padding string
	}
	const keys, copies = 200, 7 // so that the rows of one key straddle blocks
	key := func(i int) urlkey.Key { return urlkey.Of(fmt.Sprintf("http://example.org/%03d", i)) }
	var scratch Scratch[row]
	defer scratch.Close()
	assert.Equal(t, true, scratch.Rows(t.Context()).Find(key(0)) == nil)
	for run := range int32(2) {
		sorter := NewSorter[row](t.Context(), nil)
		defer sorter.Close()
		for i := range keys * copies {
			assert.NoError(t, sorter.Add(&row{key(i % keys), run, strings.Repeat(fmt.Sprint(i), 300)}))
		}
		assert.NoError(t, scratch.Add(t.Context(), sorter.Sorted()))
	}
	for _, stride := range []int{1, 3, 61} {
		rows := scratch.Rows(t.Context())
		for i := 0; i < keys; i += stride {
			runs := ""
			for found := rows.Find(key(i)); found != nil && found.Key == key(i); found = rows.Next() {
				runs += fmt.Sprint(found.Run)
			}
			assert.Equal(t, "00000001111111", runs)
		}
		assert.Equal(t, true, rows.Seek(key(keys)) == nil)
		assert.NoError(t, rows.Err())
	}
}
