package export_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/work/export"
)

func TestAFolderOfMarkdownIsRewrittenOnlyWhereItDiffers(t *testing.T) {
	pages := []string{"changed", "deleted", "edited", "restored", "same", "stamped"}
	var answers []answer
	for _, name := range pages {
		answers = append(answers, at(name, "<p>old<footer>Monday</footer>"))
	}
	snapshot, options := crawled(t, answers...), export.Options{Format: export.Markdown}
	write(t, snapshot, &options)
	path, before := map[string]string{}, map[string]os.FileInfo{}
	for i, name := range files(options.To) {
		path[pages[i]] = filepath.Join(options.To, name)
		before[pages[i]] = assert.Must(os.Stat(path[pages[i]]))
	}

	testcrawl.Crawl(t, snapshot, at("changed", "<p>new<footer>Monday</footer>"), at("stamped", "<p>old<footer>Tuesday</footer>"))
	assert.NoError(t, os.Remove(path["deleted"]), os.WriteFile(path["edited"], []byte("mine"), 0o644),
		os.WriteFile(path["restored"], []byte("older"), 0o644), os.Chtimes(path["restored"], time.Time{}, time.Now().Add(-time.Hour)))
	if result := write(t, snapshot, &options); result.Pages != int64(len(pages)) {
		t.Errorf("got %+v", result)
	}
	for _, name := range pages {
		want := map[bool]string{true: "\nnew\n", false: "\nold\n"}[name == "changed"]
		if got := read("", path[name]); !strings.HasSuffix(got, want) {
			t.Errorf("%s has %q", name, got)
		}
		if slices.Contains([]string{"same", "stamped"}, name) && !os.SameFile(before[name], assert.Must(os.Stat(path[name]))) {
			t.Errorf("%s was written again", name)
		}
	}
	if result := write(t, snapshot, &options); result.Moved {
		t.Error("the cursor moves with nothing changed")
	}
}

func TestManyMarkdownFiles(t *testing.T) {
	var answers []answer
	for i := range 300 {
		answers = append(answers, at(fmt.Sprintf("%d/%d", i%7, i), fmt.Sprint("page ", i)))
	}
	options := export.Options{Format: export.Markdown}
	write(t, crawled(t, answers...), &options)
	names := files(options.To)
	for _, name := range names {
		number, _, _ := strings.Cut(filepath.Base(name), "-")
		assert.Contains(t, read(options.To, name), "\npage "+number+"\n")
	}
	if len(names) != len(answers) {
		t.Errorf("%d files for %d pages", len(names), len(answers))
	}
}
