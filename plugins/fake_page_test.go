package plugins

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/plugins/sdk"
)

// fakePage is this test binary, as a page plugin that behaves as named.
func fakePage(behaviour string) settings.PagePlugin {
	return settings.PagePlugin{Run: fake(behaviour).Run}
}

type fakePageSettings struct {
	Dir string `key:"dir"`
}

// obeyPage does what the page's title says.
func obeyPage(s *fakePageSettings, page *sdk.Page) error {
	page.Fields["pid"] = os.Getpid()
	switch page.Title {
	case "crash", "hang", "panic":
		obey(&fakeSettings{}, page.Title)
	case "crash once":
		if os.Mkdir(s.Dir+"/crashed", 0o700) == nil {
			os.Exit(7)
		}
	case "meet": // it goes on only once another process has such a page too
		_ = os.Mkdir(fmt.Sprint(s.Dir, "/", os.Getpid()), 0o700)
		for present, _ := os.ReadDir(s.Dir); len(present) < 2; present, _ = os.ReadDir(s.Dir) {
			time.Sleep(10 * time.Millisecond)
		}
	case "fail":
		return errors.New("no \x1b[31mluck")
	case "skip":
		page.Skip(page.Content)
	case "undeclared":
		page.Fields["other"] = 1
	case "mistyped":
		page.Fields["pid"] = "seven"
	case "nan":
		page.Fields["pid"] = math.NaN()
	case "echo":
		page.Content = fmt.Sprintf("%s|%s|%s", page.Markdown, page.Body, page.Charset)
	case "retitle":
		page.Title = "two\nlines" + strings.Repeat("!", 5000)
	}
	return nil
}

func fakePagePlugin() sdk.Plugin {
	return sdk.PagePlugin("obey_page", "", obeyPage, sdk.PageOptions{Fields: []sdk.Field{{Name: "pid", Type: sdk.Number}}, Body: []string{"Image/*"}})
}
