package chunk

import (
	"iter"
	"strings"

	"github.com/crawlplan/crawlplan/internal/web/content"
)

// maxFence bounds the search for a fence that the code does not hold.
const maxFence = 64

func (s *splitter) addCode(code, language string, in *container) {
	if strings.Contains(language, "`") || len(language) > s.size/4 {
		language = ""
	}
	for fence := "```"; len(fence) <= min(max(s.size/10, 4), maxFence); fence += "`" {
		if !strings.Contains(code, fence) {
			s.addLines(&block{head: fence + language + "\n", tail: "\n" + fence, in: in}, code)
			return
		}
	}
	s.addParagraph(content.Escape(strings.Join(strings.Fields(code), " ")), in) // its fences would fill the chunk
}

// addLines adds code or HTML. If that is too long, it is best divided at blank lines.
func (s *splitter) addLines(b *block, code string) {
	room := s.room(b)
	if s.measure(code, b.in) <= room {
		s.add(b, code+"\n", betweenBlocks)
		return
	}
	room -= s.measure("\n", b.in)
	wasBlank := false
	for line := range strings.Lines(code + "\n") {
		before, isBlank := betweenLines, strings.TrimSpace(line) == ""
		switch {
		case isBlank:
			before = afterLeadIn
		case wasBlank:
			before = betweenSentences
		}
		wasBlank = isBlank
		if s.measure(line, b.in) <= room {
			s.add(b, line, before)
			continue
		}
		for word := range wordsOf(line, room/4) {
			s.add(b, word, before)
			before = betweenWords
		}
	}
}

// wordsOf cuts text after each space, and cuts words that have more than limit characters.
func wordsOf(text string, limit int) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, count := 0, 0
		for at, r := range text {
			if at > start && (count >= limit || text[at-1] == ' ' && r != ' ') {
				if !yield(text[start:at]) {
					return
				}
				start, count = at, 0
			}
			count++
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}
