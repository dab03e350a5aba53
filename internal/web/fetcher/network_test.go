package fetcher

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/schema"
)

func TestGuardKnowsPublicAddresses(t *testing.T) {
	for want, addresses := range map[bool]string{
		false: "8.8.8.8 172.32.0.1 2606:4700::1 64:ff9b::808:808 10.1.2.3 ::ffff:10.1.2.3",
		true: "0.0.0.0 0.1.2.3 127.0.0.1 10.2.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 198.18.0.1 224.0.0.1 " +
			"255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::7f00:1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 64:ff9b::a00:1 2002:a00:1:: 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if settings.Refuses([]string{"10.1.0.0/16"}, netip.MustParseAddr(address)) != want {
				t.Errorf("%s: refused is not %v", address, want)
			}
		}
	}
}

func TestGuardHoldsWhereTheConnectionIsDialled(t *testing.T) {
	simulate(t, func(w *web) {
		w.config.AllowPrivate = []string{"127.0.0.2/32"}
		w.dns["mixed.test"], w.dns["moves.test"] = "127.0.0.1 127.0.0.2", "127.0.0.2"
		const refused = "127.0.0.1 is a private address, and not in http.allow_private"
		got := w.fetch("127.0.0.1/", "[::ffff:127.0.0.1]/", "a.test/", "mixed.test/", "moves.test/")
		for _, url := range []string{"127.0.0.1/", "[::ffff:127.0.0.1]/", "a.test/"} {
			got.want(t, url, outcomes.Retry, refused)
		}
		got.want(t, "mixed.test/", outcomes.Success, "")
		time.Sleep(answerLifetime)
		w.dns["moves.test"] = "127.0.0.1"
		w.fetch("moves.test/").want(t, "moves.test/", outcomes.Retry, refused)
		if dialled := slices.Compact(w.dialled); !slices.Equal(dialled, []string{"127.0.0.2:80"}) {
			t.Errorf("dialled %q", dialled)
		}
	})
}

func TestTheNextAddressIsTriedWhenOneIsSilent(t *testing.T) {
	simulate(t, func(w *web) {
		w.dns["a.test"] = "127.0.0.2 127.0.0.3"
		f := w.fetcher()
		f.network.connect = func(ctx context.Context, protocol, address string) (net.Conn, error) {
			if address == "127.0.0.2:80" {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return w.connect(ctx, protocol, address)
		}
		fetchAll(t, f, w.options, "http://a.test/")
		w.wantLog("", "3s a.test/robots.txt", "4s a.test/")
	})
}

func TestLookupsAreCachedAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		names := newResolver(func(context.Context, string, string) ([]netip.Addr, error) {
			asked.Add(1)
			time.Sleep(time.Second)
			return []netip.Addr{netip.IPv6Loopback()}, nil
		})
		began := time.Now()
		for range 2 {
			var all sync.WaitGroup
			for i := range 6 * maxLookups {
				all.Go(func() { _, _ = names.lookup(t.Context(), fmt.Sprint("host", i/2)) })
			}
			all.Wait()
		}
		if took := time.Since(began); asked.Load() != 3*maxLookups || took != 3*time.Second {
			t.Errorf("%d look-ups in %v", asked.Load(), took)
		}
	})
}

func TestRefusedConnection(t *testing.T) {
	url := "http://" + testenv.FreeAddress(t) + "/"
	fetchOnce(t, loopback(), url).want(t, url, outcomes.Retry, "robots.txt is unreachable: connection refused")
}

// secureSite serves HTTP/2, and gives settings that trust it.
func secureSite(t *testing.T, handler http.HandlerFunc) (*httptest.Server, settings.HTTP) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	config := loopback()
	config.CAFile = schema.File(filepath.Join(t.TempDir(), "ca.pem"))
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(string(config.CAFile), []byte("\ufeff"+strings.ReplaceAll(string(certificate), "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return server, config
}

func TestHTTP2WithAnOwnAuthority(t *testing.T) {
	server, config := secureSite(t, func(out http.ResponseWriter, in *http.Request) {
		fmt.Fprint(out, in.Proto, " ", in.RequestURI, " ", in.UserAgent())
		if in.URL.Path == "/abort" {
			out.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
	})
	url := server.URL + "/a|b"
	got := fetchOnce(t, config, url, server.URL+"/abort")
	if body := got.want(t, url, outcomes.Success, "").Body; string(body) != "HTTP/2.0 /a|b testbot (crawlplan; +https://example.org/bot)" {
		t.Errorf("got %q", body)
	}
	got.want(t, server.URL+"/abort", outcomes.Retry, "the body was cut off: HTTP/2: the server ended the stream")
	fetchOnce(t, loopback(), url).want(t, url, outcomes.Retry,
		"robots.txt is unreachable: TLS: the certificate is from an unknown authority; name yours in http.ca_file")
}

func TestAHostsHeadersGoNowhereElse(t *testing.T) {
	secure, config := secureSite(t, echo("X-Token"))
	plain := httptest.NewServer(echo("X-Token"))
	defer plain.Close()
	config.Headers = map[string]string{"X-Token": "common"}
	own := map[string]string{"x-token": "secret\n"} // whose echo is masked
	for _, c := range []struct {
		host      string
		plainHTTP bool
		want      string
	}{
		{"127.0.0.1", false, "*** common"},
		{"127.0.0.1", true, "*** ***"},
		{plain.Listener.Addr().String(), true, "common ***"},
		{"127.0.0.2", true, "common common"},
	} {
		config.Hosts = map[string]settings.Host{c.host: {Headers: own, PlainHTTP: c.plainHTTP}}
		got := fetchOnce(t, config, secure.URL, plain.URL)
		if sent := fmt.Sprintf("%s %s", got[secure.URL].Body, got[plain.URL].Body); sent != c.want {
			t.Errorf("%+v: sent %q", c, sent)
		}
	}
}

func TestBadSettingsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for want, config := range map[string]settings.HTTP{
		"http.proxy: write a URL":          {Proxy: "u:hunter2@proxy"},
		"http.headers: the value of A":     {Headers: map[string]string{"A": "hunter2\nB: c"}},
		`"A B" is not a header name`:       {Hosts: map[string]settings.Host{"a.test": {Headers: map[string]string{"A B": "hunter2"}}}},
		`"https://a.test" is not a host`:   {Hosts: map[string]settings.Host{"https://a.test": {}}},
		"a.test is there twice":            {Hosts: map[string]settings.Host{"a.test": {}, "A.test": {}}},
		"network_test.go holds no PEM":     {CAFile: "network_test.go"},
		`"10.0.0" is not an address range`: {AllowPrivate: []string{"10.0.0"}},
	} {
		_, err := New(NewHosts(), settings.Agent{Name: "testbot"}, config)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
