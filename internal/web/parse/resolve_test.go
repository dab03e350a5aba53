package parse_test

import (
	"encoding/json"
	"html"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

func isWeb(url string) bool {
	return strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://")
}

func asLink(url string) string {
	url = credential.Strip(url)
	if _, fragment, _ := strings.Cut(url, "#"); strings.HasPrefix(fragment, "!") {
		return url
	}
	document, route := urlkey.CutRoute(url)
	return document + route
}

func TestWebPlatformURLs(t *testing.T) {
	content, err := os.ReadFile(testenv.Conformance(t, "urls/wpt-urltestdata.json"))
	if err != nil {
		t.Fatal(err)
	}
	var entries []json.RawMessage
	if err := json.Unmarshal(content, &entries); err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, entry := range entries {
		var test struct{ Input, Base, Href string }
		if json.Unmarshal(entry, &test) != nil {
			continue // a comment
		}
		got, err := parse.Resolve(test.Base, test.Input)
		if !isWeb(test.Href) && !isWeb(got) {
			continue
		}
		checked++
		if got != test.Href {
			t.Errorf("%q against %q: got %q (%v), want %q", test.Input, test.Base, got, err, test.Href)
		}
		if isWeb(test.Base) && !strings.Contains(test.Input, "\x00") { // which HTML replaces
			source := htmlPage(`<a href="` + html.EscapeString(test.Input) + `">`)
			source.URL = test.Base
			if links := mustParse(t, source).Links; len(links) != 1 || links[0].URL != asLink(test.Href) {
				t.Errorf("a link to %q on %q: got %v, want %q", test.Input, test.Base, links, test.Href)
			}
		}
	}
	if checked < 200 {
		t.Errorf("only %d cases were checked", checked)
	}
}

// requireLibrarysAnswer checks the short cut for plain URLs against the whole standard.
func requireLibrarysAnswer(t *testing.T, base, ref string) {
	t.Helper()
	if want, err := whatwg.ParseRef(base, ref); err == nil && isWeb(want.Href(false)) {
		if got, _ := parse.Resolve(base, ref); got != want.Href(false) {
			t.Fatalf("%q against %q: got %q, want %q", ref, base, got, want.Href(false))
		}
	} else if got, _ := parse.Resolve(base, ref); isWeb(got) {
		t.Fatalf("%q against %q: got %q, want none", ref, base, got)
	}
}

func TestPlainURLsResolveAsAllOthers(t *testing.T) {
	parts := strings.Fields(`http:// https:// http: // / / / ../ ./ . .. %2e %2E ? # : @ \ a b.test B 1 0x1 127.0.0.1 1.2.3
		:80 :443 :8080 :080 :65536 %41 % ' [ ] { ~ _ - ; = & é`)
	bases := []string{"http://a.test/", "https://a.test:8443/b/c/d.html?e/f", "http://127.0.0.1:81/b//c/", "http://A.test", "http://a.test/b/../c?#d"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		ref := ""
		for range random.IntN(7) {
			ref += parts[random.IntN(len(parts))]
		}
		requireLibrarysAnswer(t, bases[random.IntN(len(bases))], ref)
	}
}

func FuzzResolve(f *testing.F) {
	f.Add("http://a.test/b/c?d", "../e/./f?g#h")
	f.Add("https://127.0.0.1:8443/", "//b.test:443/%2e/")
	f.Fuzz(func(t *testing.T, base, ref string) {
		got, err := parse.Resolve(base, ref)
		if again, _ := parse.Resolve("", got); err == nil && isWeb(got) && again != got {
			t.Errorf("%q against %q gives %q, which gives %q", ref, base, got, again)
		}
	})
}
