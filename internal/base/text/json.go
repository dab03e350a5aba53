package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// WriteJSON writes a value as one line of JSON, in which what JSON allows but a terminal acts on is escaped too.
func WriteJSON(out io.Writer, value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for rest := line.Bytes(); ; {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && isControl(r) })
		if at < 0 {
			_, err := out.Write(rest)
			return err
		}
		r, size := utf8.DecodeRune(rest[at:])
		if _, err := fmt.Fprintf(out, `%s\u%04x`, rest[:at], r); err != nil {
			return err
		}
		rest = rest[at+size:]
	}
}

// JSON gives WriteJSON's line, without its end, for a plain value, which cannot fail to encode.
func JSON(value any) string {
	var line strings.Builder
	_ = WriteJSON(&line, value)
	return strings.TrimSuffix(line.String(), "\n")
}
