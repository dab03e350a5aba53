package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/periodic"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

var drawnPages = flag.Int("drawn-pages", 200, "the number of pages in BenchmarkRender")

const drawScript = `fetch(location.pathname.replace('.html', '.txt')).then((answer) => answer.json()).then((page) => {
	document.title = page.title;
	app.innerHTML = '<h1>' + page.title + '</h1>' + page.lines.map((line) => '<p>' + line).join('') +
		page.links.map((n) => '<a href="' + n + '.html">Page ' + n + '</a>').join(' ');
})`

// serveDrawnSite serves shells whose shared script draws each from a file of its own.
func serveDrawnSite(b *testing.B, pages int) (seed string) {
	folder := b.TempDir()
	writeFile(b, filepath.Join(folder, "app.js"), drawScript)
	for page := range pages {
		var links []string
		for child := 4*page + 1; child <= min(4*page+4, pages-1); child++ {
			links = append(links, fmt.Sprint(child))
		}
		lines := slices.Repeat([]string{fmt.Sprintf(`"The tide of day %d rises over the sand and falls again before the evening."`, page)}, 30)
		writeFile(b, filepath.Join(folder, fmt.Sprint(page, ".html")), `<!DOCTYPE html><div id=app></div><script src=app.js></script>`)
		writeFile(b, filepath.Join(folder, fmt.Sprint(page, ".txt")),
			fmt.Sprintf(`{"title": "Day %d", "lines": [%s], "links": [%s]}`, page, strings.Join(lines, ","), strings.Join(links, ",")))
	}
	return testenv.Serve(b, folder).URL + "/0.html"
}

func renderDrawnSite(b *testing.B, seed string, pages int) (usage, []int64) {
	dir := b.TempDir()
	writeFile(b, filepath.Join(dir, "crawl.yaml"), fmt.Sprintf(`agent: {name: bench}
http: {delay: 0s, connections: 2, allow_private: [127.0.0.0/8]}
render: {when: auto}
steps: [{uses: inject, with: {urls: [%q]}}, {uses: crawl}]
`, seed))
	used, memory := measureWithBrowser(b, crawlplan(b, dir, "run"))
	assert.Contains(b, used.output, fmt.Sprint("rendered=", pages))
	return used, memory
}

// BenchmarkRender crawls pages that a script draws, beside Crawlee on the same browser. Both have two tabs.
func BenchmarkRender(b *testing.B) {
	browser, modules := testenv.Program(b, "chromium-headless-shell"), testenv.NodeModules(b, "crawlee")
	seed, script := serveDrawnSite(b, *drawnPages), assert.Must(filepath.Abs("testdata/render/crawlee.cjs"))
	compare(b, fmt.Sprint(*drawnPages, " pages that a script draws"), func() usage {
		used, _ := renderDrawnSite(b, seed, *drawnPages)
		return used
	}, "Crawlee", func() usage {
		crawlee := command(b, b.TempDir(), testenv.Program(b, "node"), script, seed, browser)
		crawlee.Env = append(os.Environ(), "NODE_PATH="+modules)
		used, _ := measureWithBrowser(b, crawlee)
		assert.Contains(b, used.output, fmt.Sprint(*drawnPages, " pages"))
		return used
	})
}

// BenchmarkRenderMemory gives the most memory in use during each quarter of a crawl of ten times as many pages.
func BenchmarkRenderMemory(b *testing.B) {
	testenv.Program(b, "chromium-headless-shell")
	pages := 10 * *drawnPages
	seed := serveDrawnSite(b, pages)
	for b.Loop() {
		_, memory := renderDrawnSite(b, seed, pages)
		for quarter := range 4 {
			peak := slices.Max(memory[quarter*len(memory)/4 : (quarter+1)*len(memory)/4])
			b.ReportMetric(float64(peak>>20), fmt.Sprintf("MiB-quarter-%d", quarter+1))
		}
	}
	b.ReportMetric(0, "ns/op")
}

// measureWithBrowser samples a command and all its descendants, since those that are killed are in no one's rusage.
// Memory is their proportional set size, which counts once what they share.
func measureWithBrowser(b *testing.B, command *exec.Cmd) (used usage, memory []int64) {
	const tick, memoryEvery = 10 * time.Millisecond, 20 // the unit of /proc, and how rarely the dear figure is read
	wait, ticks, samples := start(b, command), map[string]int64{}, 0
	stop := periodic.Every(50*time.Millisecond, func() {
		alive := map[string]int64{}
		notePeaks(fmt.Sprint(command.Process.Pid), alive)
		var total int64
		for pid := range alive {
			ticks[pid] = max(ticks[pid], cpuTicks(pid))
			if samples%memoryEvery == 0 {
				total += proportionalSize(pid)
			}
		}
		if total > 0 {
			memory = append(memory, total)
		}
		samples++
	})
	used = wait()
	stop()
	used.cpu, used.memory = 0, slices.Max(memory)
	for _, count := range ticks {
		used.cpu += time.Duration(count) * tick
	}
	return used, memory
}

func cpuTicks(pid string) int64 {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	var user, system int64
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 12 {
		_, _ = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	}
	return user + system
}

func proportionalSize(pid string) (bytes int64) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	_, line, _ := strings.Cut(string(rollup), "\nPss:")
	_, _ = fmt.Sscan(line, &bytes)
	return bytes << 10
}
