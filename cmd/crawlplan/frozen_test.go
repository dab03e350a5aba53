package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/testsite"
)

func frozenProject(t *testing.T) *testProject {
	t.Parallel()
	p := newProject(t, nil)
	if err := os.CopyFS(p.dir, os.DirFS(filepath.Join(testsite.Repository(t), "cmd", "crawlplan", "testdata", "format1"))); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestThePlanWithEveryKeyOfVersion1IsValid(t *testing.T) {
	wantText(t, frozenProject(t).run("validate", "every-key.yaml").stderr, "0 errors")
}

func TestACrawlOfFormat1OpensWhole(t *testing.T) {
	p := frozenProject(t)
	p.run("check", "--crawl", "./crawl")
	for file, command := range map[string]string{"readdb.jsonl": "readdb", "readseg.jsonl": "readseg --body", "search.jsonl": "search --json tide"} {
		got := jsonLines[map[string]any](p, append(strings.Fields(command), "--crawl", "./crawl")...)
		frozen := strings.Split(strings.TrimSpace(p.read(file)), "\n")
		if len(got) != len(frozen) {
			t.Fatalf("%s prints %d lines, and printed %d", command, len(got), len(frozen))
		}
		for i, line := range frozen {
			var want map[string]any
			if err := json.Unmarshal([]byte(line), &want); err != nil {
				t.Fatal(err)
			}
			for field, value := range want { // a release may add fields
				if !reflect.DeepEqual(got[i][field], value) {
					t.Errorf("%s, line %d: %s is %v, and was %v", command, i+1, field, got[i][field], value)
				}
			}
		}
	}
	p.write("crawl.yaml", "steps: [{crawl: ./crawl, steps: [{uses: mergesegs}, {uses: dat}, {uses: index, with: {shards: 2}}, {uses: export, with: {to: out, changes: nightly}}]}]")
	wantText(t, p.run("run").stderr, "(added=0, deleted=0, documents=", "(deleted=0, pages=0)")
}
