package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/crawlplan/crawlplan/internal/app/reference"
	"github.com/crawlplan/crawlplan/internal/base/text"
)

type helpCommand struct {
	Topic []string `arg:"" optional:"" help:"A step such as fetch, a section such as http, a stock plugin or a command. Left out, the topics are listed."`
}

func (helpCommand) Help() string {
	return "Example:\n\n  crawlplan help generate"
}

func (c *helpCommand) Run(parsed *kong.Context) error {
	catalog, topic := stepSet.catalog, strings.Join(c.Topic, " ")
	help := reference.Help(catalog, topic)
	if topic == "" {
		help = reference.Index(catalog)
	}
	if help != "" {
		_, err := fmt.Print(help)
		return err
	}
	if command, err := kong.Trace(parsed.Kong, c.Topic); err == nil && command.Error == nil {
		return command.PrintUsage(false)
	}
	return usageError{fmt.Errorf("there is no help on %q: %s", topic, text.Suggest(topic, "topics", reference.Names(catalog)))}
}
