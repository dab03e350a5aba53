package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/plugins"
)

const (
	maxInputLine = 1 << 20
	urlsPerCall  = 4096
)

type urlsCommand struct{ crawlFlags }

type urlsLine struct {
	Input    string `json:"input"`
	URL      string `json:"url"`
	Accepted bool   `json:"accepted"`
	By       string `json:"by"`
	Reason   string `json:"reason,omitempty"`
}

func (urlsCommand) Help() string {
	return "Each line is answered as soon as it arrives, with a line of JSON.\n\nExample:\n\n  echo 'HTTP://Example.org/a/../b.zip' | crawlplan urls"
}

func (c urlsCommand) Run(ctx context.Context) error {
	project, err := c.resolve()
	if err != nil {
		return err
	}
	shared, err := explain.Settings(project.Plan, project.Crawl)
	if err != nil {
		return err
	}
	if project.Plan == nil {
		return answerInput(ctx, plugins.NewHost(nil), shared.URLs)
	}
	printProblems(os.Stderr, project.Plan.Warnings)
	return redacted(project.Plan, answerInput(ctx, pluginHost(project.Plan), shared.URLs))
}

func answerInput(ctx context.Context, host *plugins.Host, urls settings.URLs) error {
	defer host.Close()
	chain, err := host.Chain(ctx, urls)
	if err != nil {
		return err
	}

	lines, readErr := make(chan string, urlsPerCall), make(chan error, 1)
	go func() {
		defer close(lines)
		readErr <- sendLines(os.Stdin, lines)
	}()
	out := bufio.NewWriter(os.Stdout)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, more := <-lines:
			if !more {
				return <-readErr
			}
			// All that has arrived goes in one call, and nothing waits for more.
			batch := []string{first}
			for range len(lines) {
				batch = append(batch, <-lines)
			}
			if err := printVerdicts(ctx, out, chain, batch); err != nil {
				return err
			}
		}
	}
}

// sendLines sends each line that is not blank.
func sendLines(input io.Reader, lines chan<- string) error {
	scanner := bufio.NewScanner(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxInputLine)
	number := 1
	for ; scanner.Scan(); number++ {
		if line := scanner.Text(); strings.TrimSpace(line) != "" {
			lines <- line
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d of standard input is longer than the limit of 1MiB", number)
	}
	return scanner.Err()
}

func printVerdicts(ctx context.Context, out *bufio.Writer, chain *plugins.Chain, urls []string) error {
	verdicts, err := chain.Decide(ctx, urls, plugins.Normalize|plugins.Filter)
	if err != nil {
		return err
	}
	for i, v := range verdicts {
		if err := text.WriteJSON(out, urlsLine{credential.Hide(urls[i]), credential.Hide(v.URL), v.Accepted, v.By, v.Reason}); err != nil {
			return err
		}
	}
	return out.Flush()
}
