package main

import (
	"compress/gzip"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"

	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// documentation gives the text of the README and of each page under docs, by its path.
func documentation(t *testing.T) map[string]string {
	repository, pages := os.DirFS(testenv.Repository(t)), map[string]string{}
	names, _ := fs.Glob(repository, "docs/*.md")
	for _, name := range append(names, "README.md") {
		text, err := fs.ReadFile(repository, name)
		assert.NoError(t, err)
		pages[name] = string(text)
	}
	return pages
}

func codeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// wholePlan puts a part of a plan, which is some of its keys or some steps, in the least plan that can hold it.
func wholePlan(part string) string {
	if strings.HasPrefix(strings.TrimSpace(part), "- ") {
		part = "steps:\n" + part
	}
	for key, value := range map[string]string{"version": "1", "agent": "{name: examplebot}", "steps": "[{uses: invertlinks}]"} {
		if !strings.Contains("\n"+part, "\n"+key+":") {
			part += key + ": " + value + "\n"
		}
	}
	return part
}

func TestEveryPlanThatIsShownIsValid(t *testing.T) {
	t.Parallel()
	pages := documentation(t)
	delete(pages, "docs/tutorial.md") // its parts are edits, which TestTheTutorial makes
	delete(pages, "docs/steps.md")    // generated, and tested with its generator
	delete(pages, "docs/go-api.md")   // its plan needs its program, with which runner/api tests it
	var blocklist strings.Builder
	assert.NoError(t, gzip.NewWriter(&blocklist).Close())
	p := newProject(t, map[string]string{"one-site.yaml": wholePlan("vars: {url: ''}\n"), "blocklist.txt.gz": blocklist.String(), "site/item/kettle.html": ""})
	p.write("team/base.yaml", "vars: {site: ''}")
	args := []string{"validate"}
	for name, page := range pages {
		for i, part := range codeBlocks(page, "yaml") {
			if strings.HasPrefix(part, "# stages/") { // a var file
				continue
			}
			if strings.HasPrefix(part, "- uses: expr") {
				part = "urls:\n  filters:\n  " + strings.ReplaceAll(strings.TrimSpace(part), "\n", "\n  ") + "\n"
			}
			args = append(args, strings.TrimPrefix(name, "docs/")+string(rune('a'+i))+".yaml")
			p.write(args[len(args)-1], wholePlan(part))
		}
	}
	assert.Contains(t, p.run(args...).stderr, " 0 errors")
	if len(args) < 20 {
		t.Errorf("only these plans were found: %q", args[1:])
	}
}

func TestTheTutorial(t *testing.T) {
	t.Parallel()
	pages, site := documentation(t), testenv.Serve(t, testenv.PostgresManual(t))
	tutorial := strings.ReplaceAll(pages["docs/tutorial.md"], "http://127.0.0.1:8000", site.URL)
	commands, edits := codeBlocks(tutorial, "sh"), codeBlocks(tutorial, "yaml")
	p := newProject(t, nil)
	p.env = []string{"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.org"}
	follow := func(block string) string { return p.shell(".", "sh", "-ec", block) }

	follow(commands[1])
	p.dir = p.path("manual")
	assert.Contains(t, follow(commands[2]), "0 errors, 0 warnings", "tests passed")
	assert.Contains(t, follow(commands[3]), "Fetched  1170 pages", " 1. CREATE INDEX")
	assert.Contains(t, follow(commands[4]), `"fetched":1170`, "linked     from", "rejected by")

	plan := regexp.MustCompile(`recrawl:\n.*\n`).ReplaceAllLiteralString(p.read("crawl.yaml"), edits[1])
	plan = regexp.MustCompile(`(?m)^ *- '\+`).ReplaceAllString(plan, edits[0]+"$0")
	plan, _, _ = strings.Cut(plan, "  - uses: mergesegs")
	p.write("crawl.yaml", plan+edits[2])
	assert.Contains(t, follow(commands[5]), "-/release-", "not modified", "duplicates=1", "deleted=")

	assert.Contains(t, follow(codeBlocks(pages["docs/ranking.md"], "sh")[0]), "is complete")
	assert.Contains(t, follow(codeBlocks(pages["docs/ranking.md"], "sh")[1]), `"duplicate_of":"http`)

	site.Stop()
	assert.Contains(t, follow("set +e\n"+commands[6]), "more than a tenth of the pages failed", " 1. VACUUM", "failed")
	follow(commands[9])
	assert.Contains(t, p.read("pages.csv"), "/sql-vacuum.html,VACUUM,")
	assert.Contains(t, p.read("retrieval/chunks.jsonl"), `"title":"VACUUM"`)
}
