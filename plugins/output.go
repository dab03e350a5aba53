package plugins

import (
	"bytes"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

const (
	maxLogLine = 4096
	tailLines  = 40
	// maxReadLine is longer, so that a secret is masked before the cut can split it.
	maxReadLine = 64 << 10
)

var handshakePattern = regexp.MustCompile(`\d\|\d+\|(unix|tcp)\|`)

// output takes all that a plugin prints. The handshake line goes to go-plugin, and the rest to the log.
type output struct {
	log         *slog.Logger
	handshakeTo io.Writer
	redact      func(string) string // may be nil

	mu        sync.Mutex
	handshake string
	last      []string
}

func (o *output) line(line string, isStdout bool) {
	line = strings.TrimRight(line, "\r\n")
	o.mu.Lock()
	defer o.mu.Unlock()
	if isStdout && o.handshake == "" {
		if found := handshakePattern.FindStringIndex(line); found != nil {
			line, o.handshake = line[:found[0]], line[found[0]:] // what stands before it was printed with no line end
			_, _ = io.WriteString(o.handshakeTo, o.handshake+"\n")
		}
	}
	if strings.TrimSpace(line) == "" {
		return
	}
	if o.redact != nil {
		line = o.redact(line)
	}
	line = text.Escape(strings.ReplaceAll(text.Prefix(line, maxLogLine), "\t", "    "))
	o.log.Info(line)
	o.last = append(o.last[max(0, len(o.last)+1-tailLines):], line)
}

func (o *output) handshakeLine() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.handshake
}

// tail gives the last lines, to end an error message with.
func (o *output) tail() string { return o.tailOf("its standard error and output") }

func (o *output) tailOf(streams string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.last) == 0 {
		return ""
	}
	return "\n" + streams + ":\n    " + strings.Join(o.last, "\n    ")
}

func (o *output) stream(isStdout bool) *stream { return &stream{output: o, isStdout: isStdout} }

// stream cuts what one goroutine writes into lines.
type stream struct {
	output   *output
	isStdout bool
	partial  []byte
}

func (s *stream) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		s.partial = append(s.partial, piece[:min(len(piece), maxReadLine-len(s.partial))]...)
		if piece[len(piece)-1] == '\n' {
			s.flush()
		}
	}
	return len(data), nil
}

func (s *stream) flush() {
	s.output.line(string(s.partial), s.isStdout)
	s.partial = s.partial[:0]
}

// awaitPipes lets what a live plugin printed before it answered come through the pipes, which are slower than gRPC.
func (o *output) awaitPipes() { time.Sleep(100 * time.Millisecond) }
