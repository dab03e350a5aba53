package export

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testparquet"
)

func TestThePageIndexAgreesWithTheValues(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "pages.parquet"), rand.New(rand.NewPCG(1, 2))
	words := func(most int) string {
		return strings.Repeat([]string{"a ", "Zebra ", "été ", "語", "\U0010FFFF"}[random.IntN(5)], random.IntN(most))
	}
	file := assert.Must(os.Create(path))
	writer := defaultParquetWriter(file).(*parquetWriter)
	for n := range 2000 {
		page := Row{
			URL: fmt.Sprint("http://s.test/", n), Status: words(2), Score: random.NormFloat64(), Depth: int32(n), Fetched: time.Unix(int64(n), 0),
			Truncated: n == 1500, NoIndex: n != 3, Title: words(200), Text: words(600),
		}
		if n > 900 { // the pages before hold only nulls
			page.Meta = map[string]string{words(3): words(300)}
			for range random.IntN(20) {
				page.Links = append(page.Links, Link{words(30), words(3), n%7 == 0})
			}
		}
		assert.NoError(t, writer.Write(&page))
		if n == 700 {
			assert.NoError(t, writer.Flush())
		}
	}
	assert.NoError(t, writer.Close(), file.Close())
	assert.NoError(t, testparquet.CheckIndex(t, path))
}

func TestAParquetWriterKeepsNoTextOfEarlierRowGroups(t *testing.T) {
	writer, page := defaultParquetWriter(io.Discard).(*parquetWriter), Row{Text: strings.Repeat("word ", 1<<20/5)}
	heapAfter := func(groups int) int64 {
		for range groups {
			assert.NoError(t, writer.Write(&page), writer.Flush())
		}
		runtime.GC()
		runtime.GC() // the second empties the pools
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	before := heapAfter(2)
	if grown := heapAfter(20) - before; grown > 10<<20 {
		t.Errorf("20 MiB of text left %d MiB in memory", grown>>20)
	}
	assert.NoError(t, writer.Close())
}

func defaultParquetWriter(out io.Writer) rowWriter {
	return (&exporter{columns: flatColumns(Options{}.chosenColumns(), nil)}).newParquetWriter(out)
}
