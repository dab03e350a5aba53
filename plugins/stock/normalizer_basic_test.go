package stock

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/plugins/sdk"
)

func newBasic(t testing.TB, idn string) *basic {
	b := &basic{IDN: idn, IDNA2008: true}
	if err := b.Load(nil); err != nil {
		t.Fatal(err)
	}
	return b
}

func checkStable(t *testing.T, b *basic, url string) {
	once, err := b.normalize(url)
	if b.isNormal(url) && (once != url || err != nil) {
		t.Errorf("the fast path passes %q, which becomes %q, %v", url, once, err)
	}
	if twice, again := b.normalize(once); err == nil && (twice != once || again != nil) {
		t.Errorf("idn %s: %q becomes %q, and then %q, %v", b.IDN, url, once, twice, again)
	}
}

func TestBasicIsStableAndItsFastPathAgrees(t *testing.T) {
	pieces := strings.Fields(`a b.c A / / // . .. ? # % %2e %2F %2f %41 %25 %C3%A9 %zz : :80 :443 :081 :8 @ [ ] [::1] é É ß İ 。 xn-- xn--bcher-kva - _ \ |`)
	pieces = append(pieces, " ", "\x00", "\xff", "\u00ad")
	starts := []string{"http://", "https://a.b", "http://a.b/", "HTTP:", "ftp://", "file:", "mailto:"}
	random := rand.New(rand.NewPCG(1, 2))
	for _, idn := range []string{"unicode", "ascii", "keep"} {
		b := newBasic(t, idn)
		for i := 0; i < 50_000 && !t.Failed(); i++ {
			url := starts[random.IntN(len(starts))]
			for range random.IntN(7) {
				url += pieces[random.IntN(len(pieces))]
			}
			checkStable(t, b, url)
		}
	}
}

func FuzzBasicIsStable(f *testing.F) {
	f.Add("HTTP://me@B%C3%BCcher.de:80/a/./%7e%zz?b c#d")
	b := newBasic(f, "unicode")
	f.Fuzz(func(t *testing.T, url string) { checkStable(t, b, url) })
}

func TestANormalURLCostsNoAllocation(t *testing.T) {
	b := newBasic(t, "unicode")
	for _, url := range []string{"https://www.example.org/a/b.html?c=d%2F&e", "http://127.0.0.1:8080/"} {
		var answer sdk.Answer
		if allocations := testing.AllocsPerRun(10, func() { answer = b.decide(url) }); allocations > 0 || answer != sdk.Accept() {
			t.Errorf("%s: %v allocations, %v", url, allocations, answer)
		}
	}
}
