package urlkey_test

import (
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestReadable(t *testing.T) {
	for address, want := range map[string]string{
		"https://xn--e1afmkfd.xn--p1ai:8443/%D1%87%D0%B0%D0%B9?q=%E8%8C%B6": "https://пример.рф:8443/чай?q=茶",
		"xn--bcher-kva.example":                     "bücher.example",
		"http://a.test/xn--bcher-kva/a%2Fb%20c":     "http://a.test/xn--bcher-kva/a%2Fb%20c",
		"http://a.test/caf%E9":                      "http://a.test/caf%E9",
		"http://a.test/%C3%A9%E2%80%AE%C2%A0%C2%9B": "http://a.test/é%E2%80%AE%C2%A0%C2%9B",
		"http://xn--0.test/":                        "http://xn--0.test/",
	} {
		assert.Equal(t, want, urlkey.Readable(address))
	}
}
