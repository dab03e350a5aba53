package export

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestAFileOfABatchGetsItsNameOnlyOnceItIsFlushed(t *testing.T) {
	dir := t.TempDir()
	count := func(pattern string) int { return len(assert.Must(filepath.Glob(filepath.Join(dir, "a", pattern)))) }
	var flushes []string
	out := &folder{Root: assert.Must(os.OpenRoot(dir)), syncAll: func(*os.Root) error {
		flushes = append(flushes, fmt.Sprint(count("*.draft"), " drafts and ", count("*.md"), " files"))
		return nil
	}}
	out.many.Store(maxSingleSyncs)
	write := func(number int) {
		assert.NoError(t, out.ReplaceOneOfMany(fmt.Sprintf("a/%d.md", number), time.Time{}, func(io.Writer) error { return nil }))
	}
	for number := range batchFiles + 2 {
		write(number)
	}
	assert.NoError(t, out.Sync())
	assert.Equal(t, []string{"4096 drafts and 0 files", "2 drafts and 4096 files", "0 drafts and 4098 files"}, flushes)

	write(-1)
	assert.NoError(t, out.Close())
	assert.Equal(t, batchFiles+2, count("*"))
}
