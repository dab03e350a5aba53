package text

import (
	"strings"
	"unicode"
)

// EscapeFormula puts an apostrophe before a cell that a spreadsheet might take for a formula, with or without trimming it.
func EscapeFormula(cell string) string {
	for _, r := range cell {
		if strings.ContainsRune("=+-@＝＋－＠\t\r\n", r) {
			return "'" + cell
		}
		if !unicode.IsSpace(r) && unicode.IsGraphic(r) {
			break
		}
	}
	return cell
}
