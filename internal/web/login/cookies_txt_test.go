package login

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func cookiesOf(text string) string {
	cookies, err := ReadCookies(text, "wiki.example.org", time.Unix(1_800_000_000, 0))
	if err != nil {
		return err.Error()
	}
	var found []string
	for _, c := range cookies {
		found = append(found, fmt.Sprintf("%s=%s@%s%s", c.Name, c.Value, c.Domain, c.Path))
	}
	return strings.Join(found, " ")
}

func TestCookieFilesAsToolsWriteThem(t *testing.T) {
	const curl = "# Netscape HTTP Cookie File\n# https://curl.se/docs/http-cookies.html\n\n" +
		"#HttpOnly_wiki.example.org\tFALSE\t/\tTRUE\t0\tsid\ta=b\n" +
		".example.org\tTRUE\t/app\tFALSE\t1900000000\tsso\t\"x y\"\n" +
		"example.org\tFALSE\t/\tFALSE\t0\tparent\t1\n" +
		"mail.example.org\tTRUE\t/\tFALSE\t0\tsibling\t1\n" +
		".ample.org\tTRUE\t/\tFALSE\t0\tsuffix\t1\n" +
		"wiki.example.org\tFALSE\t/\tFALSE\t1700000000\texpired\t1\n" +
		"wiki.example.org\tFALSE\t/\tFALSE\t0\tempty\t\n"
	for name, text := range map[string]string{
		"curl":               curl,
		"Windows":            "\ufeff" + strings.ReplaceAll(curl, "\n", "\r\n"),
		"trimmed by a shell": strings.TrimSpace(curl),
		"pasted with spaces": strings.ReplaceAll(curl, "\t", "    "),
		"indented":           strings.ReplaceAll(curl, "\n", "\n  "),
		"Python":             strings.ReplaceAll(curl, "\t0\t", "\t\t"),
		"wget":               strings.ReplaceAll(curl, "wiki.example.org\t", "wiki.example.org:8443\t"),
		"an extension":       strings.NewReplacer("\t0\t", "\t-1\t", "1900000000", "1900000000.25", "TRUE", "true").Replace(curl),
		"milliseconds":       strings.ReplaceAll(curl, "1900000000", "1900000000000"),
	} {
		if got, want := cookiesOf(text), `sid=a=b@/ sso="x y"@/app empty=@/`; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestWrongCookieFilesAreExplainedAndNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"sid=hunter2; a=b":                                            "line 1 is not a cookie",
		"# x\n./hunter2.txt":                                          "line 2 is not a cookie",
		`[{"name": "a", "value": "hunter2"}]`:                         "it is JSON",
		"other.org\tFALSE\t/\tFALSE\t0\tsid\thunter2":                 "it has no cookie for wiki.example.org",
		"wiki.example.org\tFALSE\t/\tFALSE\t1700000000\tsid\thunter2": "expired on 2023-11-14",
		"wiki.example.org\tFALSE\t/\tFALSE\thunter2\tsid\t1":          "line 1: the fifth field",
	} {
		if got := cookiesOf(text); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzReadCookies(f *testing.F) {
	f.Add("#HttpOnly_.example.org\tTRUE\t/\tTRUE\t0\ta\tb\nwiki.example.org TRUE / FALSE a")
	f.Fuzz(func(t *testing.T, text string) {
		cookies, _ := ReadCookies(text, "wiki.example.org", time.Now())
		for _, cookie := range cookies {
			if strings.ContainsAny(cookie.Name+cookie.Value, "\r\n\x00") {
				t.Errorf("%q would break a header", cookie.Value)
			}
		}
	})
}
