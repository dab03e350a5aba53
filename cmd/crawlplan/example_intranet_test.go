//go:build unix

package main

import (
	"bufio"
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/web/browser"
)

func TestExampleIntranet(t *testing.T) {
	t.Parallel()
	if _, err := browser.Find(""); err != nil {
		testenv.Missing(t, "Chromium")
	}
	if _, err := exec.LookPath("python3"); err != nil {
		testenv.Missing(t, "python3")
	}
	const plan, password = "intranet/crawl.yaml", "HANDBOOK_PASSWORD=my-" + leak
	e := newExample(t, plan)
	var log bytes.Buffer
	server := exec.CommandContext(t.Context(), "python3", e.path("intranet/server.py"), "--port", "0")
	server.Env, server.Stderr = append(server.Environ(), password), &log
	printed := assert.Must(server.StdoutPipe())
	assert.NoError(t, server.Start())
	site := strings.TrimSpace(assert.Must(bufio.NewReader(printed).ReadString('\n')))

	e.env = []string{"HANDBOOK_PASSWORD=wrong"}
	assert.Contains(t, e.exit(3, "run", plan, "--var", "site="+site).stderr, "the login to 127.0.0.1 failed", "That is not the right user and password")

	e.env = []string{password}
	e.run("run", plan, "--var", "site="+site)
	var titles []string
	for line := range strings.Lines(e.read("intranet/handbook.jsonl")) {
		titles = append(titles, decoded[storedPage](t, line).Title)
	}
	assert.Equal(t, []string{"Harbour office handbook", "Moorings", "Storm warnings", "Watches", "The night watch"}, titles)
	assert.Contains(t, e.run("search", "--plan", plan, "lighthouse").stdout, site+"/watches/night")
	wantNoLeakInFiles(t, e.path("intranet/.crawlplan"))

	assert.NoError(t, server.Process.Kill())
	_ = server.Wait()
	requests := func(line string) int { return strings.Count(log.String(), line) }
	assert.Equal(t, []int{1, 2, 0}, []int{requests(`"POST /api/session HTTP/1.1" 401`), requests(`"POST /api/session HTTP/1.1" 200`), requests("/logout")})
}
