package render

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"
)

const (
	maxSelector = 80   // bytes
	maxNames    = 5000 // strings kept of one script
	maxPlaces   = 2000 // of one kind that are examined, which bounds the time for a huge script
	// variableReach is how far, in bytes, a variable is taken to hold the same element. Minifiers reuse names.
	variableReach = 1500
)

// What a script does, going by the names in it.
var (
	writers = []string{
		"innerHTML", "outerHTML", "textContent", "innerText", "createTextNode", "insertAdjacent", "replaceChildren", "insertRow",
		"document.write", "attachShadow", ".append(", ".prepend(", ".html(", ".text(", ".load(", "createRoot", ".render(", ".mount(",
	}
	dataLoaders = []string{"fetch(", "XMLHttpRequest", ".ajax(", ".getJSON(", "$.get(", "$.post(", "axios"}
	scrollers   = []string{"IntersectionObserver", `"scroll"`, `'scroll'`, "onscroll"}
	// finders are the calls that find elements, each with what turns its argument into a selector.
	finders = map[string]string{
		"getElementById": "#", "getElementsByClassName": ".", "getElementsByTagName": "", "querySelector": "", "querySelectorAll": "", "$": "", "jQuery": "",
	}
	userEvents = []string{"click", "submit", "change", "input", "keyup", "keydown"}

	// These two match what follows an element.
	replacement = regexp.MustCompile(`^(\[0\])?\s*\??\.((innerHTML|outerHTML|innerText|textContent)\s*=[^=]|(html|text|load|replaceChildren|replaceWith)\([^)])`)
	addition    = regexp.MustCompile(`^(\[0\])?\s*\??\.((innerHTML|innerText|textContent)\s*\+=|(append|prepend|insert)\w*\()`)

	assignment = regexp.MustCompile(`([\w$]+)\s*=\s*(document\.)?$`)
	hookSyntax = regexp.MustCompile(`[#.\[]?[\w-]+(=[^\]]*)?`)
	importing  = regexp.MustCompile(`^import(\s*[("'{*]|\s+[\w$]+(\s*,|\s+from))`)
	modulePath = regexp.MustCompile(`^import[^"';()]*\(?["'](\.{0,2}/[^"']+)["']`)
)

// script is what a script seems to do to a page that nobody touches. It is a guess from the text, which is not parsed.
type script struct {
	writes, loads bool
	takesOver     bool // it may draw a whole page
	loadsOnScroll bool
	hasImports    bool
	modules       []string // that it imports by a path

	// Elements, by their hooks.
	mentions map[string]bool // any string that may name one
	looksUp  map[string]bool
	rewrites []string
	lookups  int
}

func readScript(code []byte) *script {
	s := &script{}
	for at := range indexes(code, "import") {
		statement := code[at:min(len(code), at+1000)]
		s.hasImports = s.hasImports || importing.Match(statement)
		if match := modulePath.FindSubmatch(statement); match != nil && len(s.modules) < maxScriptsRead {
			s.modules = append(s.modules, string(match[1]))
		}
	}
	if containsAny(code, writers) {
		code = bytes.ReplaceAll(withoutHandlers(code), []byte("head.append("), nil)
		s.writes = containsAny(code, writers)
	}
	s.loads = containsAny(code, dataLoaders)
	s.takesOver = s.hasImports || s.writes && (s.loads || containsAny(code, []string{"document.body", "document.write", "attachShadow"}))
	s.loadsOnScroll = s.writes && s.loads && containsAny(code, scrollers)
	s.mentions, s.looksUp = map[string]bool{}, map[string]bool{}
	for at := 0; at < len(code); at++ {
		if quote := code[at]; quote == '"' || quote == '\'' || quote == '`' {
			if length := bytes.IndexByte(code[at+1:min(len(code), at+maxSelector)], quote); length > 0 {
				s.noteString(code, at, at+length+2)
			}
		}
	}
	return s
}

// noteString looks at code[start:end], which is in quotes.
func (s *script) noteString(code []byte, start, end int) {
	value := code[start+1 : end-1]
	before, isArgument := bytes.CutSuffix(code[:start], []byte("("))
	caller := lastWord(before)
	prefix, isLookup := finders[string(caller)]
	if !isArgument || !isLookup || s.lookups == maxPlaces {
		if (isWordByte(value[0]) || value[0] == '#' || value[0] == '.') && len(s.mentions) < maxNames {
			s.mentions[string(value)] = true
		}
		return
	}
	s.lookups++
	target := ""
	for _, hook := range hookSyntax.FindAllString(prefix+string(value), -1) {
		hook, _, _ = strings.Cut(hook, "=")
		if !isWordByte(hook[0]) || hook == "main" || hook == "article" || strings.Contains(hook, "-") {
			target = hook
			s.looksUp[hook] = true
		}
	}
	if target == "" || isWidget(target) || rootName.MatchString(target) || slices.Contains(s.rewrites, target) {
		return // a root that has its text is only hydrated
	}
	after := bytes.TrimPrefix(code[end:min(len(code), end+variableReach)], []byte(")"))
	before = before[:len(before)-len(caller)]
	isWritten := s.isWrite(after)
	if match := assignment.FindSubmatch(before[max(0, len(before)-maxSelector):]); match != nil {
		for at := range indexes(after, string(match[1])) {
			isWritten = isWritten || len(lastWord(after[:at])) == 0 && s.isWrite(after[at+len(match[1]):])
		}
	}
	if isWritten && len(s.rewrites) < maxHooks {
		s.rewrites = append(s.rewrites, target)
	}
}

// isWrite counts an addition only if it may be of data. Others are buttons, anchors and the like.
func (s *script) isWrite(afterElement []byte) bool {
	return replacement.Match(afterElement) || s.loads && addition.Match(afterElement)
}

// names tells whether the script seems to look for the element with a hook.
func (s *script) names(hook string) bool {
	return s.looksUp[hook] || s.mentions[hook] || hook[0] == '#' && s.mentions[hook[1:]]
}

// withoutHandlers leaves out the functions that are written in place as handlers of what a user does.
func withoutHandlers(code []byte) []byte {
	code = slices.Clone(code)
	for _, event := range userEvents {
		for at := range indexes(code, event) {
			before, after := code[:at], code[at+len(event):]
			isListener := slices.ContainsFunc([]string{`Listener("`, `Listener('`, `.on("`, `.on('`}, func(call string) bool { return bytes.HasSuffix(before, []byte(call)) })
			switch {
			case isListener:
				clear(after[:indexUnnested(after, "")])
			case bytes.HasSuffix(before, []byte(".on")) && bytes.HasPrefix(bytes.TrimLeft(after, " "), []byte("=")):
				clear(after[:indexUnnested(after, ",;\n")])
			}
		}
	}
	return code
}

// indexUnnested finds the first of some bytes that is outside brackets, or the bracket that closes those around the code.
func indexUnnested(code []byte, ends string) int {
	const reach = 16 << 10
	depth := 0
	for i, c := range code[:min(len(code), reach)] {
		switch c {
		case '(', '{', '[':
			depth++
		case ')', '}', ']':
			depth--
		}
		if depth < 0 || depth == 0 && strings.IndexByte(ends, c) >= 0 {
			return i
		}
	}
	if depth == 0 && len(code) <= reach {
		return len(code)
	}
	return 0 // a bracket in a string has misled the count
}

// indexes gives the first places of a word in some code.
func indexes(code []byte, word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at, count := 0, 0; count < maxPlaces; at, count = at+len(word), count+1 {
			distance := bytes.Index(code[at:], []byte(word))
			at += distance
			if distance < 0 || !yield(at) {
				return
			}
		}
	}
}

func containsAny(code []byte, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(code, []byte(name)) })
}

func lastWord(code []byte) []byte {
	start := len(code)
	for start > 0 && isWordByte(code[start-1]) {
		start--
	}
	return code[start:]
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$'
}
