package content

import (
	"strings"
)

// Escape turns plain text into Markdown in which nothing is taken for markup or HTML.
func Escape(text string) string { return escapeLineStarts(string(appendEscaped(nil, text))) }

var addressEscapes = strings.NewReplacer(" ", "%20", "(", `\(`, ")", `\)`, "<", "%3C", ">", "%3E", `\`, "%5C", "`", "%60", "|", "%7C")

func isAlphanumeric(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' }

var isMarkup = [256]bool{'\\': true, '`': true, '*': true, '[': true, ']': true, '~': true, '_': true, '<': true, '&': true}

func appendEscaped(out []byte, text string) []byte {
	copied := 0
	for i := range len(text) {
		if !isMarkup[text[i]] {
			continue
		}
		out, copied = append(out, text[copied:i]...), i+1
		switch c := text[i]; c {
		case '\\', '`', '*', '[', ']', '~':
			out = append(out, '\\', c)
		case '_':
			if i == 0 || i == len(text)-1 || !isAlphanumeric(text[i-1]) || !isAlphanumeric(text[i+1]) {
				out = append(out, '\\')
			}
			out = append(out, c)
		case '<':
			out = append(out, "&lt;"...)
		case '&':
			out = append(out, c)
			if mayBeEntity(text[i+1:]) {
				out = append(out, "amp;"...)
			}
		}
	}
	return append(out, text[copied:]...)
}

// mayBeEntity says whether the text after an ampersand is a name and a semicolon, or may go on to be one.
func mayBeEntity(text string) bool {
	for i := range len(text) {
		if !isAlphanumeric(text[i]) && text[i] != '#' {
			return text[i] == ';'
		}
	}
	return true
}

// escapeLastBang keeps an exclamation mark from making an image of the link that follows it.
func escapeLastBang(out []byte) []byte {
	if last := len(out) - 1; last >= 0 && out[last] == '!' {
		return append(out[:last], `\!`...)
	}
	return out
}

// escapeLineStarts keeps lines from being read as headings, quotes, lists or tables.
func escapeLineStarts(text string) string {
	if text == "" || text[0] >= 'A' && text[0] != '|' && !strings.Contains(text, "\n") {
		return text
	}
	var out strings.Builder
	out.Grow(len(text) + 1)
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, "0123456789")
		isNumbered := len(rest) < len(line) && rest != "" && (rest[0] == '.' || rest[0] == ')') && (len(rest) == 1 || rest[1] <= ' ')
		if isNumbered {
			out.WriteString(line[:len(line)-len(rest)] + `\`)
			line = rest
		} else if strings.IndexByte("#>+-=|:", line[0]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteString(line)
	}
	return out.String()
}

// fenceFor returns more backticks than the code has in a row.
func fenceFor(code string, shortest int) string {
	length, streak := shortest, 0
	for i := range len(code) {
		streak++
		if code[i] != '`' {
			streak = 0
		}
		length = max(length, streak+1)
	}
	return strings.Repeat("`", length)
}
