package plans

import (
	"fmt"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

// checkLogin checks a host's login as the layers leave it, since a step may override a part of one.
// key is the name as [settings.HostKey] spells it.
func (c buildContext) checkLogin(name, key string, added *layer) {
	host := func(path ...string) (any, *layer) {
		return valueAt(c.layers, append([]string{"http", "hosts", name}, path...)...)
	}
	path := "http.hosts." + name
	login, _ := host("login")
	cookies, _ := host("cookies")
	if own, _ := valueAt([]*layer{added}, "http", "hosts", name, "logout"); own != nil && login == nil && cookies == nil {
		c.warn(added.places.Nearest(path+".logout"), "unused-setting", path+".logout has no effect: the host has no login and no cookies", "remove it")
	}
	if _, isComputed := login.(*deferred); login == nil || isComputed {
		return
	}
	form, _ := host("login", "form")
	if _, isComputed := form.(*deferred); !isComputed && len(asValues(form)) == 0 {
		c.report(added.places.Nearest(path+".login"), "missing-key", fmt.Sprintf(`the login of %s needs the key "form"`, name),
			`add what to fill in, as in form: {user: bot, password: "${{ secrets.PASSWORD }}"}`)
	}
	value, from := host("login", "url")
	if value == nil {
		c.report(added.places.Nearest(path+".login"), "missing-key", fmt.Sprintf(`the login of %s needs the key "url"`, name),
			"add url: the page with the login form")
	}
	plainHTTP, _ := host("plain_http")
	if address, isKnown := value.(string); isKnown {
		if wrong := settings.CheckLoginURL(key, address, plainHTTP != nil && plainHTTP != false); wrong != nil {
			c.report(from.places.Nearest(path+".login.url"), "bad-value", "login.url "+wrong.What, wrong.Fix)
		}
	}
}
