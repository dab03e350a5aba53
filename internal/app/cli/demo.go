package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/crawlplan/crawlplan/examples/demo"
	"github.com/crawlplan/crawlplan/internal/app/scaffold"
)

type demoCommand struct {
	Dir string `arg:"" optional:"" default:"crawlplan-demo" help:"The folder for the plan and its workspace."`
}

func (demoCommand) Help() string { return "Example:\n\n  crawlplan demo" }

// demoAddress finds where the demo's plan expects its site.
var demoAddress = regexp.MustCompile(`site: http://(127\.0\.0\.1:\d+)`)

func (c *demoCommand) Run(ctx context.Context) error {
	path := filepath.Join(c.Dir, defaultPlan)
	listener, err := listenForDemo(path)
	if err != nil {
		return err
	}
	defer serveInBackground(listener, demo.Site())()
	fmt.Fprintf(os.Stderr, "Serving a small site at http://%s/, and running %s on it.\n\n", listener.Addr(), path)

	if err := runArguments(ctx, "run", "--", path); err != nil {
		return err
	}
	fmt.Println("\nA search for \"rock pools\":")
	if err := runArguments(ctx, "search", "rock pools", "--limit=2", "--plan="+path); err != nil {
		return err
	}
	showDemoFile("One of the pages as Markdown", c.Dir, "pages/*/birds/puffin*.md")
	showDemoFile("The birds as a table", c.Dir, "birds.csv")
	_, err = fmt.Printf(`
What to try next, in %s:
  crawlplan search puffin
  crawlplan readdb --stats
  crawlplan readlinks --broken
  crawlplan why http://%s/staff/rota.html
  crawlplan serve            the web console
  crawlplan demo .           after a change to crawl.yaml
For a site of your own, in another folder: crawlplan init https://example.org/docs/
`, c.Dir, listener.Addr())
	return err
}

// listenForDemo writes the demo's plan for a free port. If it is there from an earlier demo, it stays as it is.
func listenForDemo(path string) (net.Listener, error) {
	earlier, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		plan := demoAddress.ReplaceAllString(demo.Plan, "site: http://"+listener.Addr().String())
		return listener, scaffold.CreateAll(io.Discard, filepath.Dir(path), map[string][]byte{filepath.Base(path): []byte(plan)})
	}
	if err != nil {
		return nil, err
	}
	address := demoAddress.FindSubmatch(earlier)
	if address == nil || !strings.Contains(string(earlier), "crawlplan-demo") {
		return nil, usageError{fmt.Errorf("%s is not the demo's plan: name another folder", path)}
	}
	listener, err := net.Listen("tcp", string(address[1]))
	if err != nil {
		return nil, fmt.Errorf("the port of the demo in %s is taken, so name another folder: %w", filepath.Dir(path), err)
	}
	return listener, nil
}

// showDemoFile prints the first file that matches. An edited plan may write none.
func showDemoFile(title, dir, pattern string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	if len(names) == 0 {
		return
	}
	path := filepath.Join(dir, names[0])
	if content, err := os.ReadFile(path); err == nil {
		fmt.Printf("\n%s, in %s:\n\n", title, path)
		for line := range strings.Lines(string(content)) {
			fmt.Println(strings.TrimRight("    "+line, " \r\n"))
		}
	}
}
