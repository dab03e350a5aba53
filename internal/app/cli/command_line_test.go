package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, command := range newParser(&commandLine{}).Model.Leaves(true) {
		if !strings.Contains(command.Detail, "crawlplan "+command.Path()) {
			t.Errorf("the help of %s shows no example: %q", command.Path(), command.Detail)
		}
	}
}

func TestEveryCommandLineThatIsShownParses(t *testing.T) {
	t.Parallel()
	var shown []string
	pages := assert.Must(filepath.Glob(filepath.Join(testenv.Repository(t), "docs", "*.md")))
	for _, page := range append(pages, filepath.Join(testenv.Repository(t), "README.md")) {
		shown = append(shown, regexp.MustCompile("(?s)```sh\n.*?\n```").FindAllString(string(assert.Must(os.ReadFile(page))), -1)...)
	}
	for _, command := range newParser(&commandLine{}).Model.Leaves(true) {
		shown = append(shown, command.Detail)
	}
	commandLines := regexp.MustCompile(`(?m)^ *crawlplan ((?:'[^']*'|[^|&;>#\n])*)`)
	found := commandLines.FindAllStringSubmatch(strings.ReplaceAll(strings.Join(shown, "\n"), "\\\n", ""), -1)
	if len(found) < 80 {
		t.Fatalf("only %d command lines were found", len(found))
	}
	for _, line := range found {
		words, err := exec.Command("sh", "-c", "TOKEN=t; printf '%s\\n' "+line[1]).Output()
		if err == nil {
			args := strings.Split(strings.TrimSuffix(string(words), "\n"), "\n")
			if strings.Contains(line[1], "--deploy") {
				args = append(args, "--token=t") // the manual has it in the environment
			}
			_, err = newParser(&commandLine{}).Parse(rewriteArgs(args))
		}
		if err != nil {
			t.Errorf("%s: %v", line[0], err)
		}
	}
}
