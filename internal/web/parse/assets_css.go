package parse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	lexing "github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

// readCSS reads a style sheet, or the declarations of a style attribute.
func (f *assetFinder) readCSS(sheet []byte) {
	if len(sheet) == 0 {
		return
	}
	tokens := css.NewLexer(lexing.NewInputBytes(slices.Clip(sheet))) // it would write to any spare capacity
	var (
		atRule          string // whose prelude is being read
		kind            = AssetImage
		depth, imageSet int // of parentheses: now, and directly within an image-set()
	)
	for {
		token, text := tokens.Next()
		switch token {
		case css.ErrorToken:
			return
		case css.AtKeywordToken:
			atRule = strings.ToLower(string(text))
		case css.LeftBraceToken:
			if atRule == "@font-face" {
				kind = AssetFont
			}
			atRule, depth, imageSet = "", 0, 0
		case css.RightBraceToken:
			atRule, kind = "", AssetImage
		case css.SemicolonToken:
			atRule = ""
		case css.FunctionToken, css.LeftParenthesisToken:
			depth++
			if strings.HasSuffix(strings.ToLower(string(text)), "image-set(") {
				imageSet = depth
			}
		case css.RightParenthesisToken:
			if depth == imageSet {
				imageSet = 0
			}
			depth = max(0, depth-1)
		case css.URLToken, css.StringToken:
			// In the prelude of any other rule, such as @namespace or @supports, a URL is only a name.
			if atRule == "@import" && depth == 0 {
				f.add(cssValue(token, string(text)), AssetStyle)
			} else if atRule == "" && (token == css.URLToken || imageSet > 0 && depth == imageSet) {
				f.add(cssValue(token, string(text)), kind)
			}
		}
	}
}

var cssEscape = regexp.MustCompile(`\\(?:[0-9a-fA-F]{1,6}(?:\r\n|\s)?|\r\n|(?s:.))`)

// cssValue gives what a url() or a string holds.
func cssValue(token css.TokenType, text string) string {
	if token == css.URLToken {
		_, text, _ = strings.Cut(text, "(")
		text = strings.Trim(strings.TrimSuffix(text, ")"), whitespace)
	}
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		text = strings.TrimSuffix(text[1:], text[:1])
	}
	if len(text) > maxReference || !strings.Contains(text, `\`) {
		return text
	}
	return cssEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if code, err := strconv.ParseInt(strings.TrimSpace(escape[1:]), 16, 32); err == nil {
			return string(rune(code))
		}
		return strings.Trim(escape[1:], "\r\n\f") // a string may go on in the next line
	})
}
