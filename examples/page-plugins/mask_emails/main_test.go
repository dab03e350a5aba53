package main

import (
	"fmt"
	"testing"

	"github.com/crawlplan/crawlplan/plugins/sdk"
	"github.com/crawlplan/crawlplan/plugins/sdk/sdktest"
)

func TestAddressesAreMasked(t *testing.T) {
	page := sdktest.Configure(t, plugin, map[string]any{"mask": "X"}).Read(sdk.Page{
		Title:    "Ask o'neil@example.org",
		Content:  "Write to jürgen_k@büro.example.de. Follow @harbour, or buy 3@4.50.",
		Markdown: `[jürgen\_k@example.de](mailto:j%40example.de)`,
		Fields:   map[string]any{"staff": []any{map[string]any{"mail": "a+b@example.org", "age": 7}}},
	})
	got := fmt.Sprint(page.Title, "|", page.Content, "|", page.Markdown, "|", page.Fields)
	if want := "Ask X|Write to X. Follow @harbour, or buy 3@4.50.|[X](mailto:X)|map[staff:[map[age:7 mail:X]]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
