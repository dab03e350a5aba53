package content

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// cutAlike cuts off the first runs, for as long as they have the same key.
func cutAlike[K comparable](runs []run, key func(*run) K) (alike, rest []run) {
	first, end := key(&runs[0]), 1
	for end < len(runs) && key(&runs[end]) == first {
		end++
	}
	return runs[:end], runs[end:]
}

// wrap puts marks around the text from start on, and leaves the spaces at its ends outside them.
func wrap(out []byte, start int, opening string, closing ...string) []byte {
	end := len(out)
	for start < end && out[start] == ' ' {
		start++
	}
	if start == end {
		return out
	}
	for out[end-1] == ' ' {
		end--
	}
	spaces := len(out) - end
	out = append(out[:end], opening...)
	copy(out[start+len(opening):], out[start:end])
	copy(out[start:], opening)
	for _, part := range closing {
		out = append(out, part...)
	}
	return append(out, strings.Repeat(" ", spaces)...)
}

// appendApart appends what write makes of some runs when it sees nothing before them.
func appendApart(out []byte, runs []run, write func([]byte, []run) []byte) []byte {
	return append(out, write(out[len(out):], runs)...)
}

func (w *writer) appendLinks(out []byte, runs []run) []byte {
	for len(runs) > 0 && w.markup <= maxMarkup {
		var alike []run
		alike, runs = cutAlike(runs, func(r *run) string { return r.link })
		link := alike[0].link
		if link == "" {
			out = appendEmphasis(out, alike)
			continue
		}
		out = escapeLastBang(out)
		w.markup += len(link)
		out = wrap(appendApart(out, alike, appendEmphasis), len(out), "[", "](", addressEscapes.Replace(link), ")")
	}
	return out
}

func (r *run) delimiter() string {
	switch {
	case r.struck:
		return "~~"
	case r.bold && r.italic:
		return "***"
	case r.bold:
		return "**"
	case r.italic:
		return "*"
	}
	return ""
}

// appendEmphasis leaves out emphasis where Markdown would show its delimiters as text, as in **a:**b.
func appendEmphasis(out []byte, runs []run) []byte {
	for len(runs) > 0 {
		var alike []run
		alike, runs = cutAlike(runs, (*run).delimiter)
		delimiter := alike[0].delimiter()
		if delimiter == "" {
			out = appendSpans(out, alike)
			continue
		}
		text := string(appendSpans(nil, alike))
		before, after := ' ', ' '
		if len(out) > 0 {
			before, _ = utf8.DecodeLastRune(out)
		}
		if len(runs) > 0 && runs[0].image == "" {
			after, _ = utf8.DecodeRuneInString(runs[0].text)
		}
		first, _ := utf8.DecodeRuneInString(text)
		last, _ := utf8.DecodeLastRuneInString(text)
		if canDelimit(before, first) && canDelimit(after, last) {
			out = wrap(append(out, text...), len(out), delimiter, delimiter)
		} else {
			out = appendSpans(out, alike)
		}
	}
	return out
}

func canDelimit(outside, inside rune) bool {
	if inside == ' ' || outside == ' ' {
		return true
	}
	return outside != '*' && outside != '~' && (isWordRune(inside) || unicode.IsPunct(outside))
}

// appendSpans writes text, code and images.
func appendSpans(out []byte, runs []run) []byte {
	for len(runs) > 0 {
		if r := runs[0]; r.image != "" {
			out = append(appendEscaped(append(out, "!["...), r.text), "]("+addressEscapes.Replace(r.image)+")"...)
			runs = runs[1:]
			continue
		}
		var alike []run
		alike, runs = cutAlike(runs, func(r *run) [2]bool { return [2]bool{r.code, r.image != ""} })
		text := joinText(alike)
		// Even within code, "]:" can turn a link into the definition of one.
		if !alike[0].code || alike[0].link != "" && strings.Contains(text, "]:") {
			out = appendEscaped(out, text)
			continue
		}
		fence, padding := fenceFor(text, 1), ""
		if len(fence) > 1 {
			padding = " "
		}
		if len(out) > 0 && out[len(out)-1] == '`' && text[0] != ' ' { // two fences in a row would be read as one
			out = append(out, ' ')
		}
		out = wrap(append(out, text...), len(out), fence+padding, padding, fence)
	}
	return out
}
