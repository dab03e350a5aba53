package pagecheck

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/internal/work/render"
)

// Fetch requests a URL, follows its redirects, and reads the page at their end.
func (r *Reader) Fetch(ctx context.Context, address string) (*Page, error) {
	target, err := r.decide(ctx, address)
	if err != nil {
		return nil, err
	}
	hosts := fetcher.NewHosts()
	defer hosts.Close()
	browsers := render.NewHost(nil)
	defer browsers.Close()
	assets, err := urlrules.NewAssets(ctx, r.plugins, r.shared.Assets, nil)
	if err != nil {
		return nil, err
	}
	renderer, err := browsers.Renderer(ctx, r.shared, assets)
	if err != nil {
		return nil, err
	}
	typedHost, notes := urlkey.Host(target.URL), rejectionNotes(target)
	spelled := cmp.Or(urlkey.Respelled(target.URL, urlkey.Spelling(address, target.URL)), target.URL)
	for range urlrules.MaxRedirects + 1 {
		client, err := r.fetcherFor(ctx, hosts, urlkey.Host(spelled), typedHost)
		if err != nil {
			return nil, err
		}
		if renderer != nil {
			client.UseBrowser(renderer)
		}
		row, err := fetchOnce(ctx, client, renderer, target.URL, spelled)
		switch {
		case err != nil:
			return nil, err
		case row.Render == record.RenderNoBrowser:
			return r.read(ctx, row, append(notes, "it needs a browser, but "+renderer.WhyNoBrowser(ctx)))
		case row.IsRendered() && !browser.HasSandbox():
			return r.read(ctx, row, append(notes, browser.NoSandbox))
		case row.IsStored():
			return r.read(ctx, row, notes)
		case !row.IsRedirect():
			return nil, fmt.Errorf("%s gives no page: %s", spelled, row.Reason)
		}
		if target, err = r.decide(ctx, row.Redirect); err != nil {
			return nil, err
		}
		if !target.Accepted {
			return nil, fmt.Errorf("%s redirects to %s, which is rejected by %s", spelled, row.Redirect, target.By)
		}
		notes = append(notes, fmt.Sprintf("%s redirects to %s", spelled, row.Redirect))
		// A site may insist on a spelling that the normalizers undo.
		spelled = cmp.Or(urlkey.Respelled(target.URL, urlkey.Spelling(row.Redirect, target.URL)), target.URL)
		if target.URL == row.URL {
			spelled = row.Redirect
		}
	}
	return nil, fmt.Errorf("%s gives no page: more than the limit of %d redirects", address, urlrules.MaxRedirects)
}

// fetcherFor gives the fetcher for one host. With no plan to allow private addresses, only the typed host may have one.
func (r *Reader) fetcherFor(ctx context.Context, hosts *fetcher.Hosts, host, typedHost string) (*fetcher.Fetcher, error) {
	config := r.shared.HTTP
	if !r.hasPlan && host == typedHost {
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", strings.Trim(host, "[]")) // the fetch reports a failure
		for _, address := range addresses {
			address = address.Unmap()
			config.AllowPrivate = append(config.AllowPrivate, netip.PrefixFrom(address, address.BitLen()).String())
		}
	}
	return fetcher.New(hosts, r.shared.Agent, config)
}

func fetchOnce(ctx context.Context, client *fetcher.Fetcher, renderer *render.Renderer, url, spelled string) (row *record.FullPage, err error) {
	feed := func(_ context.Context, add func(fetcher.Request)) error {
		add(fetcher.Request{URL: spelled})
		return nil
	}
	err = client.Fetch(ctx, feed, fetcher.Options{Threads: 1, QueuesIdle: true, Turns: renderer != nil}, func(response *fetcher.Response) (err error) {
		row, err = fetch.RenderUnstored(ctx, renderer, url, response)
		return err
	})
	return row, err
}
