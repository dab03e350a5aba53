package fetcher

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
)

const (
	acceptedCodings = "gzip, deflate, br, zstd"
	maxCodings      = 5
	zstdWindow      = 8 << 20 // what RFC 9659 has every client support
)

var gzipReaders = sync.Pool{New: func() any { return new(gzipMembers) }}

const (
	// BodyCopies is about how many times its size a body takes in memory, with its text and links and their copies in packs.
	BodyCopies    = 8
	maxStreamCost = 16 << 20 // a streamed body is never in memory as a whole
)

// open decodes an attempt's body into its Response, and calls use while it is there. It waits for the memory to do so
// even after the context has ended, so that a page that has arrived is not lost.
func (h *Hosts) open(ctx context.Context, a *attempt, use func()) error {
	if err := h.decode(ctx, a); err != nil {
		return err
	}
	cost := BodyCopies * a.body.size
	if a.wanted.stream {
		cost = min(cost, maxStreamCost)
	}
	return memory.Pages.Do(context.WithoutCancel(ctx), cost, func() error { return a.withBody(use) })
}

func (h *Hosts) decode(ctx context.Context, a *attempt) error {
	codings := contentCodings(a.Header)
	if len(codings) == 0 || a.body.size == 0 || a.decoded {
		return nil
	}
	h.decoding <- struct{}{}
	defer func() { <-h.decoding }()
	a.decoded = true
	return a.decode(ctx, codings)
}

func (a *attempt) withBody(use func()) (err error) {
	if a.wanted.stream {
		a.Stream = a.body.reader()
	} else if a.Body, err = a.body.bytes(); err != nil {
		return err
	}
	a.Body = a.secrets.maskBody(a.Header.Get("Content-Type"), a.Body)
	use()
	return nil
}

// contentCodings lists a body's codings in the order in which they were applied. Like browsers, it ignores other words,
// such as "none" and "UTF-8".
func contentCodings(header http.Header) []string {
	var codings []string
	for _, line := range header["Content-Encoding"] {
		for coding := range strings.SplitSeq(line, ",") {
			coding = strings.ToLower(strings.TrimSpace(coding))
			switch coding {
			case "gzip", "x-gzip", "deflate", "br", "zstd":
				codings = append(codings, coding)
			}
		}
	}
	return codings
}

// decode undoes the codings one at a time, so that the limit holds for each stage.
func (a *attempt) decode(ctx context.Context, codings []string) error {
	if len(codings) > maxCodings {
		a.unreadable(fmt.Sprintf("the body has more than the limit of %d content codings", maxCodings))
		return nil
	}
	for _, coding := range slices.Backward(codings) {
		var decoded spool
		err := decodeInto(ctx, &decoded, coding, a.body.reader(), int64(a.wanted.limit))
		a.body.discard()
		a.body = decoded
		switch {
		case err == nil:
		case errors.As(err, new(localError)):
			return err
		case errors.Is(err, errTooLong):
			a.cutAtLimit()
		case a.Truncated: // its end is known to be missing
		case errors.Is(err, io.ErrUnexpectedEOF):
			a.Outcome, a.Truncated, a.Code = outcomes.Retry, true, outcomes.CodeCutOff
			a.Reason = fmt.Sprintf("the body was cut off: its %s stream ends early", coding)
		default:
			a.unreadable(fmt.Sprintf("the body is not valid %s, as its Content-Encoding says", coding))
		}
		if a.body.size == 0 {
			break
		}
	}
	return nil
}

func (a *attempt) unreadable(reason string) {
	a.body.discard()
	a.Outcome, a.Truncated, a.Oversize = outcomes.Retry, false, false
	a.Code, a.Reason = outcomes.CodeBadAnswer, reason
}

func decodeInto(ctx context.Context, decoded *spool, coding string, source io.Reader, limit int64) error {
	switch coding {
	case "gzip", "x-gzip":
		reader := gzipReaders.Get().(*gzipMembers)
		defer gzipReaders.Put(reader)
		reader.source.Reset(source)
		if err := reader.next(); err != nil {
			return err
		}
		return decoded.fill(ctx, reader, -1, limit)
	case "deflate":
		return decoded.fill(ctx, inflate(bufio.NewReader(source)), -1, limit)
	case "br":
		return decoded.fill(ctx, brotli.NewReader(source), -1, limit)
	default:
		reader, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(limit, zstdWindow))))
		if err != nil {
			return err
		}
		defer reader.Close()
		return decoded.fill(ctx, reader, -1, limit)
	}
}

// inflate reads the deflate coding with its zlib wrapper or, as some servers send it (RFC 9110, 8.4.1.2), without.
// Like browsers, it needs no checksum.
func inflate(source *bufio.Reader) io.Reader {
	if start, err := source.Peek(2); err == nil && start[0]&0x0f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0 {
		_, _ = source.Discard(len(start))
	}
	return flate.NewReader(source)
}

// gzipMembers reads one gzip member after another. Like browsers, it ignores anything else that follows them, and a
// checksum that is wrong or missing.
type gzipMembers struct {
	source bufio.Reader
	header gzip.Reader
	member io.ReadCloser
}

func (g *gzipMembers) next() error {
	if err := g.header.Reset(&g.source); err != nil {
		return err
	}
	if g.member == nil {
		g.member = flate.NewReader(&g.source)
	}
	return g.member.(flate.Resetter).Reset(&g.source, nil)
}

func (g *gzipMembers) Read(buffer []byte) (int, error) {
	const trailerSize = 8
	read, err := g.member.Read(buffer)
	if errors.Is(err, io.EOF) {
		_, _ = g.source.Discard(trailerSize)
		if magic, _ := g.source.Peek(2); string(magic) == "\x1f\x8b" {
			err = g.next()
		}
	}
	return read, err
}
