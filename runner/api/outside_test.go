package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// onePagePDF has no table of objects, which readers rebuild.
const onePagePDF = `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 43>> stream
BT /F 12 Tf 20 50 Td (Descale it soon) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF`

// TestTheManualsProgramsInAnotherModule builds them against the checkout where it lies, so that Go's cache has all
// packages but theirs.
func TestTheManualsProgramsInAnotherModule(t *testing.T) {
	t.Parallel()
	checkout, dir := testenv.Repository(t), t.TempDir()
	read := func(name string) string { return string(assert.Must(os.ReadFile(filepath.Join(checkout, name)))) }
	write := func(name, text string) {
		path := filepath.Join(dir, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	run := func(t *testing.T, wantExit int, program string, args ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir = dir
		output, err := command.CombinedOutput()
		if command.ProcessState.ExitCode() != wantExit {
			t.Fatalf("%s %s: %v\n%s", program, args, err, output)
		}
		return string(output)
	}
	const module = "github.com/crawlplan/crawlplan"
	write("go.mod", strings.Replace(read("go.mod"), module, "example.org/mine", 1)+fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, checkout))
	write("go.sum", read("go.sum"))
	blocks := regexp.MustCompile("(?s)```(?:go|yaml)\n(.*?)```").FindAllStringSubmatch(read("docs/go-api.md"), -1)
	write("runs/main.go", blocks[0][1])
	write("extends/main.go", blocks[1][1])
	t.Log(run(t, 0, testenv.Program(t, "go"), "build", "-v", "-ldflags=-w", "-o", "bin/", "./...")) // the packages that were not cached

	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{"/": `<html><p>TODO: write <a href="care.pdf">this</a>`, "/care.pdf": onePagePDF}[r.URL.Path])
	}))
	defer site.Close()
	write("crawl.yaml", planFor(site.URL, "- uses: index\n"))
	assert.Contains(t, run(t, 0, "bin/runs", "descale"), "crawl succeeded", "2 pages were fetched", `care.pdf: "Descale it soon"`, "found "+site.URL+"/care.pdf")

	plan := planFor(site.URL, blocks[2][1])
	write("crawl.yaml", strings.Replace(plan, "word: TODO", "word: TODO\n    least: 0", 1))
	assert.Contains(t, run(t, 1, "bin/extends", "validate"), "crawl.yaml:12:12", "least")
	write("crawl.yaml", plan)
	assert.Contains(t, run(t, 0, "bin/extends", "help", "mentions"), "Count the pages that have a word.", "How often a page must have it.")
	assert.Contains(t, run(t, 0, "bin/extends", "schema"), "The word to look for.")
	assert.Contains(t, run(t, 0, "bin/extends", "plan"), "mentions")
	assert.Contains(t, run(t, 3, "bin/extends", "run"), "steps.mentions.pages is 1")
	assert.Contains(t, run(t, 0, "bin/extends", "why", site.URL), "fetched")

	t.Run("on a worker", func(t *testing.T) {
		testenv.FullOnly(t)
		address := testenv.Temporal(t).Address
		worker := exec.Command(filepath.Join(dir, "bin/extends"), "worker", "--temporal", address)
		assert.NoError(t, worker.Start())
		defer func() { _, _ = worker.Process.Signal(os.Interrupt), worker.Wait() }()
		assert.Contains(t, run(t, 3, "bin/extends", "run", "--temporal", address), "steps.mentions.pages is 1")
	})
}
