package main

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestVersionUsageAndCompletion(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	assert.Contains(t, p.run("--version").stdout, "crawlplan ", "stored format 2")
	assert.Contains(t, p.run().stdout, "crawlplan demo")
	assert.Contains(t, p.exit(exitUsage, "reddb").stderr, "readdb")
	assert.Contains(t, p.exit(exitUsage, "readdb", "--memory", "12").stderr, "not a size")
	assert.Contains(t, p.run("completion", "-c", "bash").stdout, "complete ")
	for line, want := range map[string]string{"crawlplan readd": "readdb\n", "crawlplan readdb --st": "--stats\n", "crawlplan validate --format sa": "sarif\n"} {
		p.env = []string{"COMP_LINE=" + line}
		if p.run().stdout != want {
			t.Errorf("%q is completed as %q", line, p.run().stdout)
		}
	}
}

func TestAClosedPipeEndsACommandQuietly(t *testing.T) {
	t.Parallel()
	var seeds strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&seeds, "http://127.0.0.1/%d\n", i)
	}
	p := newProject(t, map[string]string{"crawl.yaml": injectPlan, "seeds": seeds.String()})
	p.run("run")
	var stderr bytes.Buffer
	readdb := p.command("readdb")
	readdb.Stderr = &stderr
	pipe, _ := readdb.StdoutPipe()
	assert.NoError(t, readdb.Start())
	first, _ := bufio.NewReader(pipe).ReadString('\n')
	_ = pipe.Close()
	_ = readdb.Wait()
	if !strings.Contains(first, "http://127.0.0.1/0") || stderr.Len() > 0 {
		t.Errorf("it printed %q, and then %q", first, &stderr)
	}
}
