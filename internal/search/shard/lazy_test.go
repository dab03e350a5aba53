package shard

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// meteredFS is a file system that is not a local folder, and counts the bytes that are read from it.
type meteredFS struct {
	storage.FS
	read *atomic.Int64
}

type meteredFile struct {
	storage.File
	read *atomic.Int64
}

func (m meteredFS) Open(ctx context.Context, name string) (storage.File, error) {
	file, err := m.FS.Open(ctx, name)
	return meteredFile{file, m.read}, err
}

func (m meteredFile) ReadAt(into []byte, offset int64) (int, error) {
	m.read.Add(int64(len(into)))
	return m.File.ReadAt(into, offset)
}

func wordyPages(count int) (pages []Document) {
	random := rand.New(rand.NewPCG(3, 3))
	for n := range count {
		var text strings.Builder
		for range 200 {
			fmt.Fprintf(&text, "w%d ", random.IntN(5000))
		}
		pages = append(pages, textPage(fmt.Sprint("http://a.org/", n), "", "", text.String()))
	}
	pages[count/2].Text += "needle thread"
	return pages
}

func TestASearchReadsLittleOfTheIndex(t *testing.T) {
	index := build(t, 1, wordyPages(1500)...)
	fs := meteredFS{index.fs, new(atomic.Int64)}
	set := assert.Must(OpenSet(t.Context(), fs, index.shards))
	defer set.Close()
	if total := ask(t, set, "needle thread").Total; total != 1 || fs.read.Load() > index.shards[0].Size()/10 {
		t.Errorf("%d hits from %d of %d bytes", total, fs.read.Load(), index.shards[0].Size())
	}
}

func TestDamageAnywhereIsAnErrorOrChangesNoAnswer(t *testing.T) {
	index := build(t, 1, wordyPages(60)...)
	request := search.Request{Query: `"needle thread" w17`, Limit: 5}
	want := assert.Must(index.open(t).Search(t.Context(), request))
	path := index.fs.Location(index.shards[0].Segments[0].Name)
	data := assert.Must(os.ReadFile(path))
	answer := func() (search.Result, error) {
		set, err := OpenSet(t.Context(), index.fs, index.shards)
		if err != nil {
			return search.Result{}, err
		}
		defer set.Close()
		result, err := set.Search(t.Context(), request)
		assert.Equal(t, err != nil, set[0].Damaged())
		return result, err
	}
	var answered, refused int
	for at := len(data) - 1; at >= 0; at -= 2039 {
		data[at] ^= 4
		assert.NoError(t, os.WriteFile(path, data, 0o644))
		data[at] ^= 4
		if got, err := answer(); err != nil {
			assert.Contains(t, err.Error(), path+" is damaged", "run crawlplan repair")
			refused++
		} else {
			assert.Equal(t, want, got)
			answered++
		}
	}
	if answered == 0 || refused == 0 {
		t.Errorf("%d searches answered, and %d were refused", answered, refused)
	}
}
