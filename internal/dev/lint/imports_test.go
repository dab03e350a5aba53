package lint

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/crawlplan/crawlplan/"

// mayImport says what the non-test files of each group and public folder may import, besides schema and the folder itself.
// A name covers the packages below it, and the longest key that covers a package applies.
var mayImport = map[string]string{
	"internal/base":   "",
	"internal/store":  "internal/base",
	"internal/web":    "internal/base",
	"internal/plan":   "internal/base plugins",
	"internal/search": "internal/base internal/store",
	"internal/work":   belowSteps,
	"internal/app":    belowApp,
	"internal/dev":    allButDev,

	"schema":           "",
	"plugins":          "internal/base",
	"plugins/proto":    "",
	"plugins/internal": "plugins/proto",
	"plugins/sdk":      "plugins/internal plugins/proto",
	"plans":            "internal/base internal/plan plugins",
	"runner":           "internal/base internal/store/journal internal/store/storage plans",
	"runner/api":       allButDev,
	"steps":            belowApp,
	"internal/app/cli": allButDev,
	"cmd":              allButDev,
	"examples":         "plans plugins runner/api steps",
}

const (
	belowSteps = "internal/base internal/store internal/web internal/plan internal/search internal/work plugins"
	belowApp   = belowSteps + " plans runner steps"
	allButDev  = belowApp + " internal/app examples"
)

// groupOf gives the key of mayImport that applies to a package, or "" if there is none.
func groupOf(name string) string {
	for ; name != "."; name = path.Dir(name) {
		if _, known := mayImport[name]; known {
			return name
		}
	}
	return ""
}

func allowed(from, to string) bool {
	group := groupOf(from)
	return slices.ContainsFunc(strings.Fields(mayImport[group]+" schema "+group), func(folder string) bool {
		return strings.HasPrefix(to+"/", folder+"/")
	})
}

func TestImportsFollowTheGroups(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...")) {
		names := strings.Fields(line)
		from := strings.TrimPrefix(names[0], module)
		if groupOf(from) == "" {
			t.Errorf("%s is in no group: see docs/architecture.md", from)
			continue
		}
		for _, name := range names[1:] {
			to, ours := strings.CutPrefix(name, module)
			if ours && !allowed(from, to) {
				t.Errorf("%s imports %s, which %s may not", from, to, groupOf(from))
			}
		}
	}
}

func TestTheImportRuleRefuses(t *testing.T) {
	for from, to := range map[string]string{
		"internal/base/text":    "internal/store/table",
		"internal/store/record": "internal/web/parse",
		"internal/plan/seeds":   "plans",
		"internal/work/fetch":   "steps",
		"plugins/sdk/sdktest":   "internal/base/text",
		"plans":                 "internal/web/fetcher",
		"runner/temporal":       "internal/store/crawl",
		"steps":                 "internal/app/run",
		"cmd/crawlplan":         "internal/dev/assert",
	} {
		if allowed(from, to) {
			t.Errorf("%s may import %s", from, to)
		}
	}
	if group := groupOf("internal/storehouse"); group != "" {
		t.Errorf("a package beside the groups counts as %s", group)
	}
}

func TestLoadingAPlanLinksNeitherParquetNorTheAWSSDK(t *testing.T) {
	for _, name := range strings.Fields(goList(t, "-deps", module+"plans")) {
		if strings.Contains(name, "parquet") || strings.HasPrefix(name, "github.com/aws/") {
			t.Errorf("plans links %s", name)
		}
	}
}

// Every plugin has to build what the SDK imports.
func TestThePluginSDKImportsFewOtherModules(t *testing.T) {
	otherModule := regexp.MustCompile(`^\w+\.`)
	needed := regexp.MustCompile(`^` + module + `|hashicorp/go-|golang.org/(grpc|protobuf|x/text)`)
	listing := goList(t, "-f", `{{join .Imports " "}}`, module+"schema", module+"plugins/sdk/...", module+"plugins/proto", module+"plugins/internal/...")
	for _, name := range strings.Fields(listing) {
		if otherModule.MatchString(name) && !needed.MatchString(name) {
			t.Errorf("the plugin SDK imports %s", name)
		}
	}
}
