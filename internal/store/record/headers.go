package record

import (
	"net/http"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
)

// unstoredHeaders are secrets of the session, or untrue of a body that has been decoded.
var unstoredHeaders = map[string]bool{
	"Set-Cookie": true, "Set-Cookie2": true, "Connection": true, "Keep-Alive": true,
	"Content-Encoding": true, "Content-Length": true, "Transfer-Encoding": true,
}

// EncodeHeaders gives a response's headers as a Page stores them: in wire format, and with no credentials.
func EncodeHeaders(headers http.Header) string {
	var wire strings.Builder
	_ = headers.WriteSubset(&wire, unstoredHeaders) // a Builder never fails
	return credential.StripAll(wire.String())
}

// DecodeHeaders reads what EncodeHeaders has written.
func DecodeHeaders(stored string) http.Header {
	header := http.Header{}
	for line := range strings.Lines(stored) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			header.Add(name, strings.TrimSpace(value))
		}
	}
	return header
}
