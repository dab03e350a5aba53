// Package seeds reads seed lists in Nutch's syntax: a URL a line, then metadata as tab-separated key=value fields.
package seeds

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crawlplan/crawlplan/schema"
)

// MaxLine is the longest line, in bytes.
const MaxLine = 64 << 10

// Seed is one line of a list.
type Seed struct {
	At       schema.Position
	URL      string
	Problem  string // why the line cannot be used
	Score    *float64
	Interval int64 // in milliseconds, if above 0
	Fixed    bool
	Metadata map[string]string
}

// Parse reads one line. It gives false for a comment or a blank line.
func Parse(line string, at schema.Position) (Seed, bool) {
	url, fields, _ := strings.Cut(strings.TrimSpace(line), "\t")
	seed := Seed{At: at, URL: strings.TrimSpace(url)}
	switch {
	case seed.URL == "" || seed.URL[0] == '#':
		return seed, false
	case len(line) >= MaxLine:
		seed.URL, seed.Problem = seed.URL[:min(len(seed.URL), 100)], fmt.Sprintf("the line is longer than the limit of %s", schema.Size(MaxLine))
	case !utf8.ValidString(line) || strings.IndexByte(line, 0) >= 0:
		seed.Problem = "the line is not UTF-8 text: save the file as UTF-8"
	case fields != "":
		for field := range strings.SplitSeq(fields, "\t") {
			if key, value, ok := strings.Cut(field, "="); ok {
				seed.set(strings.TrimSpace(key), strings.TrimSpace(value))
			}
		}
	}
	return seed, true
}

func (s *Seed) set(key, value string) {
	switch key {
	case "nutch.score":
		score, err := strconv.ParseFloat(value, 64)
		if s.Score = &score; err != nil || math.IsNaN(score) || math.IsInf(score, 0) {
			s.Problem = fmt.Sprintf("%s is %q, and must be a number", key, value)
		}
	case "nutch.fetchInterval", "nutch.fetchInterval.fixed":
		seconds, err := strconv.ParseInt(value, 10, 32)
		fixed := strings.HasSuffix(key, ".fixed")
		if err != nil {
			s.Problem = fmt.Sprintf("%s is %q, and must be a whole number of seconds", key, value)
		} else if seconds > 0 && (fixed || !s.Fixed) {
			s.Interval, s.Fixed = seconds*1000, fixed
		}
	default:
		if s.Metadata == nil {
			s.Metadata = map[string]string{}
		}
		s.Metadata[key] = value
	}
}

// List is the seeds of an inject step.
type List struct {
	URLs   []string
	Places map[string]schema.Position // of the step's values
	Path   string                     // a file or folder, or empty
}

// Each calls visit with the seeds in the plan, and then with those in the files.
func (l List) Each(visit func(Seed) error) error {
	for i, line := range l.URLs {
		at := cmp.Or(l.Places["with.urls."+strconv.Itoa(i)], l.Places["with.urls"])
		if seed, ok := Parse(line, at); ok {
			if err := visit(seed); err != nil {
				return err
			}
		}
	}
	if l.Path == "" {
		return nil
	}
	return ReadPath(l.Path, visit)
}

// ReadPath calls visit with each seed of a file, or of the files in a folder, less hidden ones, by name.
func ReadPath(path string, visit func(Seed) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return readFile(path, visit)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			err = readFile(filepath.Join(path, entry.Name()), visit)
		}
	}
	return err
}

func readFile(path string, visit func(Seed) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return Read(file, path, visit)
}

// Read calls visit with each seed of a list. name is for positions.
func Read(list io.Reader, name string, visit func(Seed) error) error {
	lines := bufio.NewScanner(transform.NewReader(list, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, MaxLine), MaxLine)
	lines.Split(new(lineSplitter).split)
	for at := (schema.Position{File: name, Line: 1}); lines.Scan(); at.Line++ {
		if seed, ok := Parse(lines.Text(), at); ok {
			if err := visit(seed); err != nil {
				return err
			}
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

// lineSplitter ends lines as Nutch does, at LF, CR or both, and gives only the start of a line past the limit.
type lineSplitter struct{ afterCR, inLongLine bool }

func (s *lineSplitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	for {
		rest := data[advance:]
		if s.afterCR && len(rest) > 0 {
			if s.afterCR = false; rest[0] == '\n' {
				advance++
				continue
			}
		}
		end := bytes.IndexAny(rest, "\r\n")
		switch {
		case end >= 0:
			s.afterCR, advance = rest[end] == '\r', advance+end+1
			if !s.inLongLine {
				return advance, rest[:end], nil
			}
			s.inLongLine = false
		case s.inLongLine:
			return len(data), nil, nil
		case len(rest) == MaxLine || atEOF && len(rest) > 0:
			s.inLongLine = true
			return len(data), rest, nil
		default:
			return advance, nil, nil
		}
	}
}
