package export

import (
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

// groupBytes bounds the text and links in a row group, which the writer holds in memory.
const groupBytes = 32 << 20

type parquetWriter struct {
	*parquet.Writer
	columns []column
	rowType reflect.Type
	held    int
}

func (e *exporter) newParquetWriter(out io.Writer) rowWriter {
	w := &parquetWriter{columns: e.columns, rowType: parquetType(e.columns, e.Fields, e.timed)}
	options := []parquet.WriterOption{parquet.NewSchema("row", rowNode{parquet.SchemaOf(reflect.New(w.rowType).Interface())}),
		parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(100_000), parquet.DataPageStatistics(false)}
	for _, c := range w.columns {
		if c.field == "" && slices.Contains(textColumns, c.name) {
			options = append(options, parquet.SkipPageBounds(c.name))
		}
	}
	w.Writer = parquet.NewWriter(out, options...)
	return w
}

func (w *parquetWriter) Write(r *Row) error {
	typed := reflect.New(w.rowType)
	for i, c := range w.columns {
		if c.field == "" {
			typed.Elem().Field(i).Set(reflect.ValueOf(c.of(r)))
		} else {
			setField(typed.Elem().Field(i), c.of(r))
			w.held += len(text.JSON(c.of(r)))
		}
	}
	values := w.Schema().Deconstruct(nil, typed.Interface())
	w.sortMap(values, "meta", r.Meta)
	w.sortMap(values, "metadata", r.Metadata)
	if _, err := w.WriteRows([]parquet.Row{values}); err != nil {
		return err
	}
	w.held += len(r.Text) + len(r.Content) + len(r.Markdown)
	for _, link := range r.Links {
		w.held += max(100, len(link.URL)+len(link.Anchor))
	}
	if w.held < groupBytes {
		return nil
	}
	w.held = 0
	return w.Flush()
}

// sortMap puts a map's entries in the order of their keys, so that one crawl always gives one file.
func (w *parquetWriter) sortMap(values parquet.Row, name string, entries map[string]string) {
	leaf, isChosen := w.Schema().Lookup(name, "key_value", "key")
	if !isChosen {
		return
	}
	first := slices.IndexFunc(values, func(value parquet.Value) bool { return value.Column() == leaf.ColumnIndex })
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		for at, text := range map[int]string{first + i: key, first + len(entries) + i: entries[key]} {
			values[at] = parquet.ValueOf(text).Level(values[at].RepetitionLevel(), values[at].DefinitionLevel(), values[at].Column())
		}
	}
}

// textColumns have no exact bounds, because the library keeps two whole texts in memory for each Parquet page until the
// file is closed. Skipping them leaves empty bounds in the page index, by which Spark drops rows. So the types below
// put in bounds that hold for any text.
var textColumns = []string{"text", "content", "markdown"}

type rowNode struct{ parquet.Node }

func (n rowNode) Fields() []parquet.Field {
	fields := slices.Clone(n.Node.Fields())
	for i, field := range fields {
		if field.Required() && slices.Contains(textColumns, field.Name()) { // a field of that name is optional
			fields[i] = textField{field}
		}
	}
	return fields
}

type textField struct{ parquet.Field }

func (f textField) Type() parquet.Type { return textType{f.Field.Type()} }

type textType struct{ parquet.Type }

func (t textType) NewColumnIndexer(sizeLimit int) parquet.ColumnIndexer {
	return textIndexer{t.Type.NewColumnIndexer(sizeLimit)}
}

type textIndexer struct{ parquet.ColumnIndexer }

func (i textIndexer) IndexPage(values, nulls int64, _, _ parquet.Value) {
	i.ColumnIndexer.IndexPage(values, nulls, parquet.ValueOf(""), parquet.ValueOf("\xff")) // UTF-8 has no such byte
}
