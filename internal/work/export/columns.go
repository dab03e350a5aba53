package export

import (
	"reflect"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

// fieldPrefix starts the name by which columns chooses one field.
const fieldPrefix = "fields."

// column is a member of Row, or one field.
type column struct {
	name  string
	index int    // in Row
	field string // set for a field
}

var columnNames = func() (names []string) {
	for member := range reflect.TypeFor[Row]().Fields() {
		names = append(names, member.Tag.Get("json"))
	}
	return names
}()

// ColumnNames lists the columns that every page has, in their default order.
func ColumnNames() []string { return slices.Clone(columnNames) }

// IsColumn tells whether a name is that of a column, or has the form of a field's.
func IsColumn(name string) bool {
	return slices.Contains(columnNames, name) || strings.HasPrefix(name, fieldPrefix) && strings.Count(name, ".") == 1
}

// chosenColumns gives the names that an export has, with the defaults of its format.
func (o Options) chosenColumns() []string {
	if len(o.Columns) > 0 {
		return o.Columns
	}
	return slices.DeleteFunc(ColumnNames(), func(name string) bool { return name == "markdown" || name == "links" && o.Format == CSV })
}

// flatColumns gives each field a column of its own name, or of its full name if another column has that one.
func flatColumns(chosen []string, fields settings.Fields) (columns []column) {
	addField := func(name string) {
		c := column{name: name, field: name}
		// Spreadsheets and SQL ignore the case of names.
		if slices.ContainsFunc(chosen, func(other string) bool { return other != "fields" && strings.EqualFold(other, name) }) {
			c.name = fieldPrefix + name
		}
		if !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	for _, name := range chosen {
		switch field, isField := strings.CutPrefix(name, fieldPrefix); {
		case isField:
			addField(field)
		case name == "fields":
			for _, field := range fields.Names() {
				addField(field)
			}
		default:
			columns = append(columns, column{name: name, index: slices.Index(columnNames, name)})
		}
	}
	return columns
}

func (c column) of(r *Row) any {
	if c.field != "" {
		return r.Fields[c.field]
	}
	return reflect.ValueOf(r).Elem().Field(c.index).Interface()
}
