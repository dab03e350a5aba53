package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"

	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

func frozenProject(t *testing.T, format string) *testProject {
	t.Parallel()
	p := newProject(t, nil)
	assert.NoError(t, os.CopyFS(p.dir, os.DirFS(filepath.Join(testenv.Repository(t), "cmd", "crawlplan", "testdata", format))))
	return p
}

func TestThePlansWithEveryKeyOfEachReleaseAreValid(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"format1", "format2"} {
		t.Run(format, func(t *testing.T) {
			assert.Contains(t, frozenProject(t, format).run("validate", "every-key.yaml").stderr, "0 errors")
		})
	}
}

// wantFrozenOutput checks that commands print what they did when the workspace was frozen.
func wantFrozenOutput(t *testing.T, p *testProject) {
	t.Helper()
	p.run("check", "-w", "workspace")
	for file, command := range map[string]string{
		"readdb.jsonl": "readdb", "readseg.jsonl": "readseg --body", "search.jsonl": "search --json tide", "runs.jsonl": "runs --json",
		"readlinks.jsonl": "readlinks --url http://127.0.0.1:18090/shore/pools.html",
	} {
		got := jsonLines[map[string]any](p, append(strings.Fields(command), "-w", "workspace")...)
		frozen := strings.Split(strings.TrimSpace(p.read(file)), "\n")
		if len(got) != len(frozen) {
			t.Fatalf("%s prints %d lines, and printed %d", command, len(got), len(frozen))
		}
		for i, line := range frozen {
			var want map[string]any
			assert.NoError(t, json.Unmarshal([]byte(line), &want))
			for field, value := range want { // a release may add fields
				if !reflect.DeepEqual(got[i][field], value) {
					t.Errorf("%s, line %d: %s is %v, and was %v", command, i+1, field, got[i][field], value)
				}
			}
		}
	}
}

func TestAWorkspaceOfFormat1OpensWhole(t *testing.T) {
	p := frozenProject(t, "format1")
	wantFrozenOutput(t, p)
	// One page has changed since the index and the export were made.
	p.write("crawl.yaml", "workspace: workspace\nsteps: [{uses: mergesegs}, {uses: dat}, {uses: index, with: {shards: 2}}, {uses: export, with: {to: out, changes: nightly}}]")
	assert.Contains(t, p.run("run").stderr, "deleted=0, documents=13)", "(deleted=0, pages=1)")
	p.run("rollback", "17")
	if links := p.run("readlinks", "--url", "http://127.0.0.1:18090/shore/pools.html").stdout; strings.Count(links, "\n") != 2 {
		t.Errorf("before that page changed, the links were\n%s", links)
	}
}

func TestAWorkspaceOfFormat2OpensWhole(t *testing.T) {
	p := frozenProject(t, "format2")
	wantFrozenOutput(t, p)
	// Each of these comes from a part of the crawl that format 1 lacks.
	assert.Equal(t, p.read("broken.jsonl"), p.run("readlinks", "--broken", "-w", "workspace").stdout)
	assert.Contains(t, p.run("why", "http://127.0.0.1:18091/3.html", "-w", "workspace").stdout, "held")
	assert.Contains(t, p.run("search", "wingspan:55", "-w", "workspace").stdout, "1 hit", "puffin.html")

	beforeSteps, _, _ := strings.Cut(p.read("made-by.yaml"), "steps:")
	p.write("crawl.yaml", beforeSteps+`steps:
  - {uses: index, with: {shards: 2}}
  - {uses: export, with: {to: out, changes: nightly}}
  - {id: chunks, uses: export, with: {format: chunks, to: chunks, changes: retrieval}}
  - {id: archive, uses: export, with: {format: wacz, to: site.wacz}}
  - {id: table, uses: export, with: {format: csv, to: all.csv, columns: [content, fields.wingspan]}}`)
	assert.Contains(t, p.run("run").stderr, "documents=19)", "assets=4,")
	assert.Equal(t, "", p.read("out/changes.jsonl")+p.read("chunks/changes.jsonl"))
	assert.Contains(t, p.read("all.csv"), "A seal was seen", "Boat number 3", `April to August",55`)
}
