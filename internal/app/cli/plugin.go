package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"gopkg.in/yaml.v3"

	"github.com/crawlplan/crawlplan/internal/app/scaffold"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/plugins/sdk"
)

type pluginCommands struct {
	New   pluginNewCommand   `cmd:"" help:"Write a working plugin and its test."`
	Check pluginCheckCommand `cmd:"" help:"Run the conformance suite on a plugin."`
	List  pluginListCommand  `cmd:"" help:"List the stock plugins."`
}

type pluginNewCommand struct {
	Name     string `arg:"" help:"The plugin's name, which is also its folder."`
	Lang     string `default:"go" enum:"go,python" help:"go or python."`
	Kind     string `default:"filter" enum:"filter,normalizer,page" help:"filter or normalizer, for URLs; or page, for a plugin that reads pages."`
	Checkout string `placeholder:"DIR" help:"For Go: the checkout of crawlplan to build against. By default, the one that this program was built from."`
}

func (pluginNewCommand) Help() string {
	return "Example:\n\n  crawlplan plugin new no_calendars --lang python\n  crawlplan plugin new word_count --kind page"
}

func (c pluginNewCommand) Run(context.Context) error {
	plugin := scaffold.Plugin{Dir: c.Name, Language: c.Lang, Kind: c.Kind, Checkout: scaffold.OwnCheckout()}
	err := plugin.Check()
	switch {
	case err != nil || c.Checkout == "":
	case c.Lang != "go":
		err = fmt.Errorf("--checkout is for Go: a %s plugin brings the SDK with it", c.Lang)
	default:
		plugin.Checkout, err = scaffold.ReadCheckout(c.Checkout)
	}
	if err != nil {
		return usageError{err}
	}
	next, err := plugin.Write()
	fmt.Print(next)
	return err
}

type pluginCheckCommand struct {
	With    map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"One of the plugin's settings, with the value in YAML. May be repeated."`
	Env     map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"An environment variable for the plugin. May be repeated."`
	URLs    []byte            `name:"urls" type:"filecontent" placeholder:"FILE" help:"Your own URLs, one a line, to try beside the suite's."`
	Command []string          `arg:"" help:"The program and its arguments, after --."`
}

func (pluginCheckCommand) Help() string {
	return "It exits 1 if a check fails.\n\nExample:\n\n  crawlplan plugin check --with max_year=2030 -- python3 no_calendars/no_calendars.py"
}

func (c pluginCheckCommand) Run(ctx context.Context) error {
	plugin := settings.Plugin{Run: c.Command, Env: c.Env, With: map[string]any{}}
	for key, text := range c.With {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			return usageError{fmt.Errorf("--with %s: %w", key, err)}
		}
		plugin.With[key] = value
	}
	var samples []string
	for line := range sdk.Lines("", c.URLs) {
		if url := strings.TrimSpace(line.Text); url != "" {
			samples = append(samples, url)
		}
	}

	host := plugins.NewHost(nil)
	defer host.Close()
	var failed error
	host.Check(ctx, plugin, samples, func(outcome plugins.Outcome) {
		switch {
		case ctx.Err() != nil:
			failed = ctx.Err()
		case outcome.Err != nil:
			failed = errReported
			fmt.Printf("FAIL  %s: %s\n", outcome.Check, strings.ReplaceAll(outcome.Err.Error(), "\n", "\n      "))
		default:
			fmt.Printf("ok    %s\n", strings.TrimSuffix(outcome.Check+": "+outcome.Detail, ": "))
		}
	})
	return failed
}

type pluginListCommand struct {
	Name string `arg:"" optional:"" help:"Show this plugin alone, with the help of each setting."`
	JSON bool   `help:"Print a JSON line for each plugin."`
}

func (pluginListCommand) Help() string {
	return "Example:\n\n  crawlplan plugin list traps"
}

func (c pluginListCommand) Run(context.Context) error {
	var names []string
	chosen := slices.DeleteFunc(plugins.Stock(), func(d plugins.Description) bool {
		names = append(names, d.Name)
		return c.Name != "" && d.Name != c.Name
	})
	if len(chosen) == 0 {
		return usageError{fmt.Errorf("there is no stock plugin %q: %s", c.Name, text.Suggest(c.Name, "stock plugins", names))}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, d := range chosen {
		switch {
		case c.JSON:
			if err := json.NewEncoder(table).Encode(d); err != nil {
				return err
			}
		case c.Name == "":
			fmt.Fprintf(table, "%s\t%s\t%s\n", d.Kind, d.Name, d.Help)
		default:
			fmt.Fprintf(table, "%s %s: %s\n", d.Kind, d.Name, d.Help)
			for _, field := range d.Settings {
				fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", field.Key, cmp.Or(strings.Join(field.Enum, "|"), string(field.Kind)), field.Default, field.Help)
			}
		}
	}
	return table.Flush()
}
