package schema

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// Values holds settings or outputs by key. A value is a bool, int, float64, string, time.Duration, Size, Filter,
// Condition, []any or map[string]any.
type Values = map[string]any

// Parse reads a scalar of the field's kind from its text, as in a default or a bound.
func (f Field) Parse(text string) (any, error) {
	switch f.Kind {
	case KindBool:
		return strconv.ParseBool(text)
	case KindInt:
		return strconv.Atoi(text)
	case KindFloat:
		return strconv.ParseFloat(text, 64)
	case KindSize:
		return ParseSize(text)
	case KindDuration:
		if f.Never && text == "never" {
			return Never, nil
		}
		return ParseDuration(text)
	case KindFilter:
		return Filter{Source: text}, nil
	case KindList:
		var items []any
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, item)
		}
		return items, nil
	}
	return text, nil
}

// Decode makes a T from values, with the defaults for what they leave out. Durations and sizes may be given as text
// and integers as whole floats, which is how they come out of JSON.
func Decode[T any](values Values) (T, error) {
	var result T
	target := reflect.ValueOf(&result).Elem()
	return result, assign(target, describeType(target.Type()), values)
}

func assign(target reflect.Value, field Field, value any) (err error) {
	if value == nil && field.Default != "" {
		value = field.Default
	}
	if text, ok := value.(string); ok {
		if value, err = field.Parse(text); err != nil {
			return err
		}
	}
	if target.Kind() == reflect.Pointer {
		if value == nil {
			return nil
		}
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	entries, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case field.Kind == KindObject && (isMap || value == nil):
		return assignMembers(target, field, entries)
	case value == nil:
		return nil
	case field.Kind == KindMap && isMap:
		return assignEntries(target, field, entries)
	case field.Kind == KindList && isList:
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			if err := assign(target.Index(i), *field.Item, item); err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return nil
	}
	return assignScalar(target, field, reflect.ValueOf(value))
}

func assignMembers(target reflect.Value, field Field, entries map[string]any) error {
	for i, member := range keyedMembers(target.Type()) {
		key := field.Fields[i].Key
		if err := assign(target.FieldByIndex(member.Index), field.Fields[i], entries[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func assignEntries(target reflect.Value, field Field, entries map[string]any) error {
	if field.Nests {
		field = describeType(target.Type())
	}
	target.Set(reflect.MakeMapWithSize(target.Type(), len(entries)))
	for key, entry := range entries {
		element := reflect.New(target.Type().Elem()).Elem()
		if err := assign(element, *field.Item, entry); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		target.SetMapIndex(reflect.ValueOf(key), element)
	}
	return nil
}

func assignScalar(target reflect.Value, field Field, value reflect.Value) error {
	whole := value.CanInt() || value.CanFloat() && value.Float() == math.Trunc(value.Float())
	fits := value.Type().AssignableTo(target.Type()) ||
		target.Kind() == reflect.String && value.Kind() == reflect.String ||
		target.CanInt() && whole ||
		target.CanFloat() && value.CanInt()
	if !fits {
		return fmt.Errorf("%v is not of type %s", value, field.Kind)
	}
	target.Set(value.Convert(target.Type()))
	return nil
}

// Encode gives the keyed fields of a flat struct, such as a step's outputs, by key.
func Encode(flat any) Values {
	source := reflect.ValueOf(flat)
	values := Values{}
	for _, member := range keyedMembers(source.Type()) {
		values[member.Tag.Get("key")] = source.FieldByIndex(member.Index).Interface()
	}
	return values
}
