package browser

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Session is what submitting a form has left in the browser.
type Session struct {
	Result
	Cookies []*http.Cookie // Domain is empty for one that is for the page's host alone
	Storage Storage
}

// SubmitForm loads a page, fills in the fields that have these names or ids, and submits their form. It does so for
// each step of a form that asks for the fields in turn, and follows the page to wherever its own origin sends it.
// From the first value on, no request goes to another origin.
func (p *Pool) SubmitForm(ctx context.Context, page Page, fields map[string]string) (session Session, err error) {
	err = p.show(ctx, page, func(ctx context.Context, v *visit) error {
		v.locked(func() { v.navigation = follow })
		if err := v.open(ctx); err != nil {
			return err
		}
		v.locked(func() { v.ownOnly = true })
		if err := v.fillAndSubmit(ctx, maps.Clone(fields)); err != nil {
			return err
		}
		session, err = v.readSession(ctx)
		return err
	})
	return session, err
}

func (v *visit) fillAndSubmit(ctx context.Context, open map[string]string) error {
	for len(open) > 0 {
		var filled []string
		if err := v.evaluate(ctx, &filled, "fill", v.page.URL, open); err != nil {
			return err
		}
		if len(filled) == 0 {
			return failure("the page has no field named %s", strings.Join(slices.Sorted(maps.Keys(open)), " or "))
		}
		for _, name := range filled {
			delete(open, name)
		}
		// A form may enable its button only once it has seen the values.
		if _, err := v.settle(ctx); err != nil {
			return err
		}
		if err := v.evaluate(ctx, nil, "submit"); err != nil {
			return err
		}
		if _, err := v.settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (v *visit) readSession(ctx context.Context) (session Session, err error) {
	if session.Result, err = v.snapshot(ctx); err != nil {
		return session, err
	}
	if err := v.evaluate(ctx, &session.Storage, "storage"); err != nil {
		return session, err
	}
	var jar struct {
		Cookies []struct {
			Name, Value, Domain, Path string
			Expires                   float64
			HTTPOnly, Secure          bool
		}
	}
	err = v.tab.devtools.call(ctx, "", "Storage.getCookies", object{"browserContextId": v.tab.context}, &jar)
	for _, c := range jar.Cookies {
		cookie := &http.Cookie{Name: c.Name, Value: c.Value, Path: c.Path, HttpOnly: c.HTTPOnly, Secure: c.Secure}
		if strings.HasPrefix(c.Domain, ".") {
			cookie.Domain = c.Domain
		}
		if c.Expires > 0 {
			cookie.Expires = time.Unix(int64(c.Expires), 0)
		}
		session.Cookies = append(session.Cookies, cookie)
	}
	return session, err
}
