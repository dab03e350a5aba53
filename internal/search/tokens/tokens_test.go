package tokens

import (
	"strings"
	"testing"
)

func TestAll(t *testing.T) {
	for text, want := range map[string]string{
		"It's X-ray_2@[`{":            "it s x ray 2",
		"ÉTÉ e\u0301te\u0301":         "été été",
		"Ｆｕｌｌ ﬁt co\u00adop":          "full fit coop",
		"ﾃﾞｰﾀ検索abc 한국":                "デ ー タ 検 索 abc 한 국",
		"हिन्दी भाषा":                 "हिन्दी भाषा",
		"a\xffb":                      "a b",
		"x" + strings.Repeat("я", 99): "x" + strings.Repeat("я", 63),
	} {
		var got []string
		for word := range All(text) {
			got = append(got, string(word.Lower))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestTerm(t *testing.T) {
	for _, c := range [][3]string{
		{"", "cafés", "encafe"}, {"EN_us", "indexes", "enindex"}, {"fr-CA", "chevaux", "frcheval"}, {"nb", "bilene", "nobil"},
		{"pl", "łóżka", "xxlozka"}, {"el", "οδός", "xxοδοσ"}, {"ru", "мой", "ruмо"}, {"ja", "が", "enが"},
	} {
		if got := LanguageOf(c[0]).Term(c[1]); got != c[2] {
			t.Errorf("%s in %q gives %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestTypoCountsEdits(t *testing.T) {
	for pair, want := range map[[2]string]int{
		{"vacum", "vacuum"}: 1, {"tabel", "table"}: 1, {"tabel", "stable"}: -1, {"recieved", "receive"}: 2, //nolint:misspell // they are typos
		{"häusr", "hauser"}: 1, {"книна", "книга"}: 1, {"kitten", "sitting"}: -1, {"cat", "cat"}: 0,
	} {
		typo, _ := NewTypo(pair[0])
		if edits, isNear := typo.Edits(pair[1]); isNear != (want >= 0) || isNear && edits != want {
			t.Errorf("%s is %d edits from %s (near: %v), want %d", pair[0], edits, pair[1], isNear, want)
		}
	}
}
