package export

import (
	"fmt"
	"reflect"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

// parquetType makes the struct type from which the library takes a file's schema, and in which it is given rows.
// timed says which fields of type date have a time on some page.
func parquetType(columns []column, fields settings.Fields, timed map[string]bool) reflect.Type {
	members := make([]reflect.StructField, len(columns))
	for i, c := range columns {
		switch field := fields[c.field]; {
		case c.field == "":
			members[i] = reflect.TypeFor[Row]().Field(c.index)
		case field.Type == settings.TypeDate && !field.All && timed[c.field]:
			members[i] = member(i, c.name+",timestamp(millisecond)", reflect.TypeFor[*int64]())
		case field.Type == settings.TypeDate && !field.All:
			members[i] = member(i, c.name+",date", reflect.TypeFor[*int32]())
		default:
			members[i] = fieldMember(i, c.name, field)
		}
	}
	return reflect.StructOf(members)
}

func member(number int, tag string, of reflect.Type) reflect.StructField {
	return reflect.StructField{Name: fmt.Sprint("F", number), Type: of, Tag: reflect.StructTag(fmt.Sprintf("parquet:%q", tag))}
}

// fieldMember may be null. Dates within lists and items stay ISO 8601 text.
func fieldMember(number int, name string, field settings.Field) reflect.StructField {
	value := reflect.TypeFor[string]()
	switch {
	case len(field.Fields) > 0:
		var members []reflect.StructField
		for i, name := range field.Fields.Names() {
			inner := fieldMember(i, name, field.Fields[name])
			inner.Tag += reflect.StructTag(fmt.Sprintf(" field:%q", name))
			members = append(members, inner)
		}
		value = reflect.StructOf(members)
	case field.Type == settings.TypeNumber:
		value = reflect.TypeFor[float64]()
	case field.Type == settings.TypeBool:
		value = reflect.TypeFor[bool]()
	}
	if field.All {
		return member(number, name+",list,optional", reflect.SliceOf(value))
	}
	return member(number, name, reflect.PointerTo(value))
}

// setField copies a value, as it comes out of JSON, into a member of a parquetType.
func setField(target reflect.Value, value any) {
	if value == nil {
		return
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		setField(target.Elem(), value)
	case reflect.Slice:
		items := value.([]any)
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			setField(target.Index(i), item)
		}
	case reflect.Struct:
		for i := range target.NumField() {
			setField(target.Field(i), value.(map[string]any)[target.Type().Field(i).Tag.Get("field")])
		}
	case reflect.Int32:
		target.SetInt(settings.InstantOf(value.(string)).Unix() / int64(24*time.Hour/time.Second))
	case reflect.Int64:
		target.SetInt(settings.InstantOf(value.(string)).UnixMilli())
	default:
		target.Set(reflect.ValueOf(value))
	}
}
