package plans

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// checkSections finds what is wrong in a new layer beyond the types of its values.
func (c buildContext) checkSections(added *layer) {
	if added.values["urls"] != nil {
		c.chainOf(c.layers)
	}
	for key, value := range asValues(added.values["agent"]) {
		if text, ok := value.(string); ok && !httpguts.ValidHeaderFieldValue(text) {
			c.report(added.places.Nearest("agent."+key), "bad-value", "agent."+key+" holds a line break or another control character", "remove it")
		}
	}
	c.checkHTTP(added)
	if added.values["pages"] != nil {
		c.checkPages(added)
	}
	c.checkRendering(added)
	if added.values["recrawl"] != nil {
		c.checkRecrawl(added.places)
	}
}

func (c buildContext) checkHTTP(added *layer) {
	http, places := asValues(added.values["http"]), added.places
	proxy, _ := http["proxy"].(string)
	if _, err := settings.ParseProxy(proxy); err != nil {
		c.report(places.Nearest("http.proxy"), "bad-value", "http.proxy is not the URL of a proxy", "start it with http://, https:// or socks5://")
	}
	c.checkHeaders(http["headers"], "http.headers", places)
	c.checkSharedHeaders(http["headers"], places)
	hosts, spellings := asValues(http["hosts"]), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		path := "http.hosts." + name
		switch key, err := settings.HostKey(name); {
		case err != nil:
			c.report(places.Nearest(path), "bad-value", quote(name)+" is not a host", "write one name, such as wiki.example.org, with or without a port")
		case spellings[key] != "":
			c.report(places.Nearest(path), "repeated-key", fmt.Sprintf("%s is the same host as %s", name, spellings[key]), "remove one of the two")
		default:
			spellings[key] = name
			c.checkLogin(name, key, added)
		}
		c.checkHeaders(asValues(hosts[name])["headers"], path+".headers", places)
	}
}

func (c buildContext) checkHeaders(headers any, path string, places settings.Places) {
	for name, value := range asValues(headers) {
		text, _ := value.(string)
		if at := places.Nearest(path + "." + name); !httpguts.ValidHeaderFieldName(name) {
			c.report(at, "bad-value", quote(name)+" cannot be the name of a header", "use letters, digits and -")
		} else if !httpguts.ValidHeaderFieldValue(strings.TrimSpace(text)) {
			c.report(at, "bad-value", fmt.Sprintf("the header %s holds a line break or another control character", name), "remove it")
		}
	}
}

func (c buildContext) checkRecrawl(places settings.Places) {
	least, knowsMin := knownAt(c.layers, settings.Defaults().Recrawl.Min, "recrawl", "min")
	most, knowsMax := knownAt(c.layers, settings.Defaults().Recrawl.Max, "recrawl", "max")
	if knowsMin && knowsMax && least > most {
		c.report(places.Nearest("recrawl.min"), "out-of-range",
			fmt.Sprintf("recrawl.min is %s, which is above recrawl.max, %s", schema.FormatDuration(least), schema.FormatDuration(most)),
			"lower min, or raise max")
	}
}

// knownAt gives what a stack of layers says for a key, or its default, unless that is deferred.
func knownAt[T string | time.Duration](layers []*layer, fallback T, path ...string) (T, bool) {
	value, from := valueAt(layers, path...)
	if from == nil {
		return fallback, true
	}
	typed, isKnown := value.(T)
	return typed, isKnown
}
