package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/diagnostics"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/schema"
)

func (s *server) addTools(protocol *sdk.Server) {
	addTool(s, protocol, sdk.Tool{Name: "search", Title: "Search the crawl",
		Description: "Search the crawled pages by keywords. Each hit has a title, a snippet and a link to the section that matches. " +
			"Give that link to read_page. If suggestion is set, a word is probably misspelt."}, s.search)
	addTool(s, protocol, sdk.Tool{Name: "read_page", Title: "Read a stored page",
		Description: "Read the stored copy of a page as Markdown, without its menus and footers. It does not fetch anything. " +
			"A long page comes in parts: the answer says how many there are."}, s.readPage)
	addTool(s, protocol, sdk.Tool{Name: "why", Title: "Explain a URL",
		Description: "Explain what became of any URL: whether it was fetched, indexed and exported, which rule decided that, " +
			"which pages link to it, and what comes next. Use it when a page is missing."}, s.why)
	addTool(s, protocol, sdk.Tool{Name: "validate", Title: "Check a plan",
		Description: "Check a crawl plan as its file is now, and list each error and warning with its line and a fix. It runs nothing."}, s.validate)
	addTool(s, protocol, sdk.Tool{Name: "runs", Title: "List runs",
		Description: "List the runs of the workspace, newest first, with their states and counts. " +
			"With an id, show that run's steps, their outputs and its failures."}, s.runs)
}

// paging is for the tools that give a list.
type paging struct {
	Limit  int `json:"limit,omitempty" jsonschema:"The most to give, up to 100. By default 10."`
	Offset int `json:"offset,omitempty" jsonschema:"How many to skip."`
}

func (p paging) limit() (int, error) {
	const usual, most = 10, 100
	if p.Limit < 0 || p.Limit > most || p.Offset < 0 {
		return 0, fmt.Errorf("limit must be from 1 to %d, and offset must not be negative", most)
	}
	return cmp.Or(p.Limit, usual), nil
}

type searchArguments struct {
	Query string `json:"query" jsonschema:"Words, \"a phrase\", +required, -excluded, prefix*, site:example.org, lang:de, type:pdf and FIELD:value."`
	paging
	crawlArgument
}

func (s *server) search(ctx context.Context, arguments searchArguments) (search.Result, error) {
	limit, err := arguments.limit()
	if err != nil {
		return search.Result{}, err
	}
	opened, err := s.crawl(arguments.crawlArgument)
	if err != nil {
		return search.Result{}, err
	}
	return opened.Search(ctx, search.Request{Query: arguments.Query, Offset: arguments.Offset, Limit: limit})
}

type whyArguments struct {
	URL string `json:"url" jsonschema:"Any URL, whether the crawl knows it or not."`
	crawlArgument
}

type explanation struct {
	*explain.Report
	OldInlinks bool `json:"old_inlinks,omitempty"`
}

var errNoURL = errors.New("url is empty")

func (s *server) why(ctx context.Context, arguments whyArguments) (explanation, error) {
	if strings.TrimSpace(arguments.URL) == "" {
		return explanation{}, errNoURL
	}
	opened, err := s.crawl(arguments.crawlArgument)
	if err != nil {
		return explanation{}, err
	}
	page, err := opened.Page(ctx, arguments.URL, false)
	return explanation{page.Why, page.OldInlinks}, err
}

type validateArguments struct {
	Plan string `json:"plan,omitempty" jsonschema:"A YAML file in or below the folder of the server's plan, relative to that folder. By default the server's plan."`
}

type validation struct {
	Plan     string          `json:"plan"`
	Valid    bool            `json:"valid"` // it may have warnings
	Problems json.RawMessage `json:"problems"`
}

func (s *server) validate(_ context.Context, arguments validateArguments) (validation, error) {
	path, err := s.planNamed(arguments.Plan)
	if err != nil {
		return validation{}, err
	}
	problems, err := s.Validate(path)
	if err != nil {
		return validation{}, err
	}
	var list bytes.Buffer
	err = diagnostics.Write(&list, "json", diagnostics.Quote(problems))
	hasError := slices.ContainsFunc(problems, func(p schema.Problem) bool { return !p.Warning })
	return validation{path, !hasError, list.Bytes()}, err
}

// planNamed keeps a client to the project's plans, since problems quote the lines of the file.
func (s *server) planNamed(name string) (string, error) {
	if name == "" {
		return s.Plan, nil
	}
	folder := filepath.Dir(s.Plan)
	path := settings.PathIn(folder, name)
	realFolder, folderErr := realPath(folder)
	realFile, fileErr := realPath(path)
	_, isInside := settings.RelativeTo(realFolder, realFile)
	if cmp.Or(folderErr, fileErr) != nil || !isInside || !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(realFile))) {
		return "", fmt.Errorf("there is no YAML file %q in or below %s", name, realFolder)
	}
	return path, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

type runsArguments struct {
	ID string `json:"id,omitempty" jsonschema:"The id of one run to show."`
	paging
}

// runDetails leaves out what the console only draws.
type runDetails struct {
	runs.Brief
	Steps    []journal.StepTotal `json:"steps"`
	Failures []journal.Failure   `json:"failures"`
}

func (s *server) runs(ctx context.Context, arguments runsArguments) (any, error) {
	limit, err := arguments.limit()
	if err != nil {
		return nil, err
	}
	workspace, err := s.workspace()
	if err != nil {
		return nil, err
	}
	if arguments.ID == "" {
		return workspace.runs.History(ctx, arguments.Offset, limit)
	}
	run, err := workspace.runs.Run(ctx, arguments.ID)
	return runDetails{run.Brief, run.Totals, run.Failures}, err
}
