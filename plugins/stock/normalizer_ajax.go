package stock

import (
	neturl "net/url"
	"strings"

	"github.com/crawlplan/crawlplan/plugins/sdk"
)

const escapedFragment = "_escaped_fragment_="

type ajax struct {
	Reverse bool `key:"reverse" help:"Turn the parameter back into #!state, as Nutch does when it indexes."`
}

func (a *ajax) decide(url string) sdk.Answer {
	if a.Reverse {
		return restoreFragment(url)
	}
	base, fragment := cutBefore(url, '#')
	state, ok := strings.CutPrefix(fragment, "#!")
	if !ok {
		return sdk.Accept()
	}
	var out strings.Builder
	if strings.Contains(base, "?") {
		out.WriteString(base + "&" + escapedFragment)
	} else {
		out.WriteString(base + "?" + escapedFragment)
	}
	for _, c := range []byte(state) {
		if c <= ' ' || c > '~' || strings.IndexByte("#%&+", c) >= 0 {
			writeEscape(&out, c)
		} else {
			out.WriteByte(c)
		}
	}
	return sdk.Rewrite(out.String())
}

func restoreFragment(url string) sdk.Answer {
	p, _ := split(url)
	before, state, ok := strings.Cut(p.query, escapedFragment)
	state, err := neturl.QueryUnescape(state)
	if !ok || err != nil || before != "?" && !strings.HasSuffix(before, "&") {
		return sdk.Accept()
	}
	p.query, p.fragment = before[:len(before)-1], "#!"+state
	return sdk.Rewrite(p.String())
}
