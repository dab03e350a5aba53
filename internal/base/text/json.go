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
	encoded, written := line.Bytes(), 0
	for at, b := range encoded {
		if b <= '~' || !utf8.RuneStart(b) {
			continue
		}
		if r, size := utf8.DecodeRune(encoded[at:]); isControl(r) {
			if _, err := fmt.Fprintf(out, `%s\u%04x`, encoded[written:at], r); err != nil {
				return err
			}
			written = at + size
		}
	}
	_, err := out.Write(encoded[written:])
	return err
}

// JSON gives WriteJSON's line, without its end, for a plain value, which cannot fail to encode.
func JSON(value any) string {
	var line strings.Builder
	_ = WriteJSON(&line, value)
	return strings.TrimSuffix(line.String(), "\n")
}
