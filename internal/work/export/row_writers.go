package export

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

type jsonWriter struct {
	out io.Writer
	// columns has fields once, where the first field stands, and fields has those that are chosen.
	columns []column
	fields  []column
	all     bool // fields is chosen whole, so a page has only those of its own rules
}

func (o Options) newJSONWriter(out io.Writer) rowWriter { return o.jsonWriter(out) }

func (o Options) jsonWriter(out io.Writer) *jsonWriter {
	w := &jsonWriter{out: out, all: slices.Contains(o.chosenColumns(), "fields")}
	hasFields := false
	for _, name := range o.chosenColumns() {
		if name != "fields" && !strings.HasPrefix(name, fieldPrefix) {
			w.columns = append(w.columns, flatColumns([]string{name}, nil)...)
		} else if !hasFields {
			w.columns, hasFields = append(w.columns, column{name: "fields"}), true
		}
	}
	w.fields = slices.DeleteFunc(flatColumns(o.chosenColumns(), o.Fields), func(c column) bool { return c.field == "" })
	return w
}

func (w *jsonWriter) Write(r *Row) error { return w.writeAfter(nil, r) }

// writeAfter writes an object that has some members before those of the row.
func (w *jsonWriter) writeAfter(members []string, r *Row) error {
	var fields []string
	for _, c := range w.fields {
		if value, has := r.Fields[c.field]; has || !w.all {
			fields = append(fields, text.JSON(c.field)+":"+text.JSON(value))
		}
	}
	for _, c := range w.columns {
		if c.name == "fields" {
			members = append(members, `"fields":{`+strings.Join(fields, ",")+"}")
		} else {
			members = append(members, `"`+c.name+`":`+text.JSON(c.of(r)))
		}
	}
	_, err := io.WriteString(w.out, "{"+strings.Join(members, ",")+"}\n")
	return err
}

func (*jsonWriter) Close() error { return nil }

type csvWriter struct {
	*csv.Writer
	columns []column
}

func (e *exporter) newCSVWriter(out io.Writer) rowWriter {
	w := csvWriter{csv.NewWriter(out), e.columns}
	var header []string
	for _, c := range w.columns {
		header = append(header, c.name)
	}
	_ = w.Writer.Write(header) // a failure shows again at Close
	return w
}

func (w csvWriter) Write(r *Row) error {
	cells := make([]string, len(w.columns))
	for i, c := range w.columns {
		switch value := c.of(r).(type) {
		case nil:
		case string:
			cells[i] = text.EscapeFormula(value)
		case time.Time:
			cells[i] = value.Format(time.RFC3339)
		case map[string]string:
			cells[i] = record.EncodeMap(value)
		default:
			cells[i] = text.JSON(value)
		}
	}
	return w.Writer.Write(cells)
}

func (w csvWriter) Close() error {
	w.Flush()
	return w.Error()
}
