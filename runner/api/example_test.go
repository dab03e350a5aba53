package api_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/crawlplan/crawlplan/runner/api"
)

// serveSite serves testdata/site, and gives options that point a plan at it and at a new workspace.
func serveSite() (options api.Options, stop func()) {
	site := httptest.NewServer(http.FileServer(http.Dir("testdata/site")))
	workspace, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	return api.Options{Vars: map[string]string{"site": site.URL + "/"}, Workspace: workspace}, func() {
		site.Close()
		_ = os.RemoveAll(workspace)
	}
}

func Example() {
	ctx := context.Background()
	options, stop := serveSite()
	defer stop()

	plan, err := api.Load("testdata/crawl.yaml", options)
	if err != nil {
		panic(err)
	}
	result, err := plan.Run(ctx, api.RunOptions{OnEvent: func(e api.Event) {
		if e.Type == api.StepEnded {
			fmt.Println(e.Step, e.State)
		}
	}})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Pages, "pages were fetched")

	crawl, err := plan.Open(ctx, "main")
	if err != nil {
		panic(err)
	}
	defer crawl.Close()
	for page, err := range crawl.Pages(ctx) {
		if err != nil {
			panic(err)
		}
		fmt.Println(page.Title, page.Fields["price"])
	}
	found, err := crawl.Search(ctx, api.Query{Text: "boils"})
	if err != nil {
		panic(err)
	}
	fmt.Println("found:", found.Hits[0].Title)
	// Output:
	// inject succeeded
	// crawl succeeded
	// index succeeded
	// 3 pages were fetched
	// Shop <nil>
	// Kettle 7.99
	// Teapot 12
	// found: Kettle
}

func ExampleNewStep() {
	type settings struct {
		Channel string `key:"channel" required:"true" enum:"news,alerts" help:"Where to post."`
	}
	announce := api.NewStep("announce", "Tell the team.", func(_ context.Context, with settings) (struct{}, error) {
		fmt.Println("posted to", with.Channel)
		return struct{}{}, nil
	})

	_, err := api.Load("testdata/announce.yaml", api.Options{Steps: []api.Step{announce}})
	fmt.Println(err)
	// Output:
	// testdata/announce.yaml:4:21: channel cannot be "nwes"
}

func ExampleNewPageStep() {
	type settings struct {
		Word string `key:"word" required:"true" help:"The word to look for."`
	}
	type outputs struct {
		Pages int `key:"pages" help:"The pages that have it."`
	}
	mentions := api.NewPageStep("mentions", "Count the pages that have a word.",
		func(_ context.Context, with settings, pages iter.Seq2[api.Page, error]) (found outputs, _ error) {
			for page, err := range pages {
				if err != nil {
					return found, err
				}
				if strings.Contains(page.Content, with.Word) {
					found.Pages++
				}
			}
			return found, nil
		})

	options, stop := serveSite()
	defer stop()
	options.Steps = []api.Step{mentions}
	plan, err := api.Load("testdata/mentions.yaml", options)
	if err != nil {
		panic(err)
	}
	result, err := plan.Run(context.Background(), api.RunOptions{})
	fmt.Println(result.Outputs["mentions"]["pages"], err)
	// Output: 2 <nil>
}
