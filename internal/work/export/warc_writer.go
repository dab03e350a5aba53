package export

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"encoding/base32"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"

	"github.com/crawlplan/crawlplan/internal/store/record"
)

// capture is a response to be archived.
type capture struct {
	url string
	record.Attempt
	headers, contentType string
	body                 []byte
	request              record.AssetRequest
}

func (c *capture) status() int { return cmp.Or(int(c.HTTPStatus), http.StatusOK) }

// countingWriter knows the offset of the next byte.
type countingWriter struct {
	io.Writer
	offset int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.offset += int64(n)
	return n, err
}

// warcWriter writes a WARC 1.1 file.
type warcWriter struct {
	out        countingWriter
	compressor *gzip.Writer // nil for a plain file
	// index, if set, is told where each response lies.
	index func(found *capture, digest string, offset, length int64) error
}

func newWARCWriter(out io.Writer, compress bool) *warcWriter {
	w := &warcWriter{out: countingWriter{Writer: out}}
	if compress {
		w.compressor = gzip.NewWriter(out)
	}
	return w
}

func (w *warcWriter) writeInfo() error {
	return w.write("warcinfo", uuid.New(), time.Now(), "Content-Type: application/warc-fields\r\n",
		[]byte("software: crawlplan\r\nformat: WARC File Format 1.1\r\n"), nil)
}

// writeCapture writes a response, and after it the request if that was more than its URL.
func (w *warcWriter) writeCapture(found *capture) error {
	id, at, digest, offset := uuid.New(), time.UnixMilli(found.Time), digestOf(found.body), w.out.offset
	target := "WARC-Target-URI: " + asURI(found.url) + "\r\n"
	fields := target + "Content-Type: application/http;msgtype=response\r\nWARC-Payload-Digest: " + digest + "\r\n"
	if found.Oversize {
		fields += "WARC-Truncated: length\r\n"
	} else if found.Truncated {
		fields += "WARC-Truncated: unspecified\r\n"
	}
	err := w.write("response", id, at, fields, responseHead(found), found.body)
	if err == nil && w.index != nil {
		err = w.index(found, digest, offset, w.out.offset-offset)
	}
	if err != nil || found.request.Method == "" {
		return err
	}
	fields = fmt.Sprintf("%sContent-Type: application/http;msgtype=request\r\nWARC-Concurrent-To: <%s>\r\n", target, id.URN())
	return w.write("request", uuid.New(), at, fields, requestHead(found), []byte(found.request.Body))
}

// write adds a record, compressed by itself so that a reader can start at any.
func (w *warcWriter) write(kind string, id uuid.UUID, at time.Time, fields string, head, body []byte) error {
	header := fmt.Appendf(nil, "WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: <%s>\r\nWARC-Date: %s\r\n%s"+
		"WARC-Block-Digest: %s\r\nContent-Length: %d\r\n\r\n",
		kind, id.URN(), archiveTime(at), fields, digestOf(head, body), len(head)+len(body))
	var out io.Writer = &w.out
	if w.compressor != nil {
		w.compressor.Reset(out)
		out = w.compressor
	}
	for _, part := range [][]byte{header, head, body, []byte("\r\n\r\n")} {
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	if w.compressor != nil {
		return w.compressor.Close()
	}
	return nil
}

func archiveTime(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

// responseHead describes the body as it is stored, with its codings undone.
func responseHead(found *capture) []byte {
	header := record.DecodeHeaders(found.headers)
	for name, value := range map[string]string{"Content-Type": found.contentType, "Location": asURI(found.Redirect)} {
		if header.Get(name) == "" && value != "" {
			header.Set(name, value)
		}
	}
	header.Del("Content-Encoding")
	header.Del("Transfer-Encoding")
	return httpHead(fmt.Sprintf("HTTP/1.1 %d %s", found.status(), http.StatusText(found.status())), header, len(found.body))
}

// requestHead has only the headers that a replay matches a request by.
func requestHead(found *capture) []byte {
	_, address, _ := strings.Cut(asURI(found.url), "://")
	host, path, _ := strings.Cut(address, "/")
	header := http.Header{"Host": {host}}
	if found.request.ContentType != "" {
		header.Set("Content-Type", found.request.ContentType)
	}
	return httpHead(found.request.Method+" /"+path+" HTTP/1.1", header, len(found.request.Body))
}

func httpHead(firstLine string, header http.Header, length int) []byte {
	header.Set("Content-Length", fmt.Sprint(length))
	head := bytes.NewBufferString(firstLine + "\r\n")
	_ = header.Write(head) // a buffer does not fail
	return append(head.Bytes(), "\r\n"...)
}

// asURI escapes what cannot stand in a header, which a URL may hold if no normalizer has seen it.
func asURI(url string) string {
	var escaped []byte
	for _, c := range []byte(url) {
		if c <= ' ' || c > '~' {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// digestOf uses SHA-1 in base 32, which is what archives' indexes expect.
func digestOf(parts ...[]byte) string {
	digest := sha1.New()
	for _, part := range parts {
		digest.Write(part)
	}
	return "sha1:" + base32.StdEncoding.EncodeToString(digest.Sum(nil))
}
