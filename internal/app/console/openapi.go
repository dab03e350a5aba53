package console

import (
	"cmp"
	"net/http"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/work/audit"
	"github.com/crawlplan/crawlplan/schema"
)

type object = map[string]any

// describeAPI returns the OpenAPI document. It is made from the routes and their Go types, so it cannot fall behind.
func describeAPI(routes []route) object {
	paths, types := map[string]object{}, typeSchemas{}
	for _, route := range routes {
		if paths[route.api] == nil {
			paths[route.api] = object{}
		}
		paths[route.api][strings.ToLower(route.method)] = describeRoute(route, types)
	}
	return object{
		"openapi": "3.1.0",
		"info":    object{"title": "crawlplan", "version": "1", "description": "All that the console's pages show, and the control of runs."},
		"paths":   paths,
		// Reading needs the token only if the console has one.
		"security":   []object{{"token": []string{}}, {}},
		"components": object{"schemas": types, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	}
}

func describeRoute(route route, types typeSchemas) object {
	parameters := []object{}
	for _, field := range route.parameters {
		parameters = append(parameters, describeParameter(field, route.inPath(field)))
	}
	operation := object{
		"operationId": route.name, "summary": route.summary, "parameters": parameters,
		"responses": object{
			"200":     object{"description": "The answer.", "content": types.content(route.answer)},
			"default": object{"description": "The request was refused, or failed.", "content": types.content(reflect.TypeFor[Failure]())},
		},
	}
	if route.method == http.MethodPost {
		operation["security"] = []object{{"token": []string{}}}
	}
	if route.body != nil {
		operation["requestBody"] = object{"required": true, "content": types.content(route.body)}
	}
	return operation
}

func describeParameter(field schema.Field, inPath bool) object {
	value := object{"type": field.Kind}
	if field.Enum != nil {
		value["enum"] = field.Enum
	}
	for keyword, text := range map[string]string{"default": field.Default, "minimum": field.Min, "maximum": field.Max} {
		if number, err := strconv.Atoi(text); err == nil {
			value[keyword] = number
		} else if text != "" {
			value[keyword] = text
		}
	}
	in := "query"
	if inPath {
		in = "path"
	}
	return object{"name": field.Key, "in": in, "required": field.Required, "description": field.Help, "schema": value}
}

// typeSchemas is the JSON Schema of each struct that has been met, by name.
type typeSchemas map[string]object

func (types typeSchemas) content(t reflect.Type) object {
	if t == reflect.TypeFor[browse.Download]() {
		return object{"application/octet-stream": object{}}
	}
	return object{"application/json": object{"schema": types.of(t)}}
}

// of describes what encoding/json writes for a type.
func (types typeSchemas) of(t reflect.Type) object {
	switch value := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time](), t == reflect.TypeFor[audit.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[[]byte]():
		return object{"type": "string", "contentEncoding": "base64"}
	case t.Kind() == reflect.Pointer:
		return object{"anyOf": []object{types.of(t.Elem()), {"type": "null"}}}
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return object{"type": []string{"array", "null"}, "items": types.of(t.Elem())}
	case t.Kind() == reflect.Map:
		return object{"type": []string{"object", "null"}, "additionalProperties": types.of(t.Elem())}
	case t.Kind() == reflect.Struct:
		return types.ofStruct(t)
	case t.Kind() == reflect.String:
		return object{"type": "string"}
	case t.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case value.CanInt():
		return object{"type": "integer"}
	case value.CanFloat():
		return object{"type": "number"}
	}
	return object{}
}

func (types typeSchemas) ofStruct(t reflect.Type) object {
	name := path.Base(t.PkgPath()) + "." + t.Name()
	if types[name] == nil {
		types[name] = object{} // for a type that holds itself
		properties, required := object{}, []string{}
		types.addFields(t, properties, &required)
		types[name] = object{"type": "object", "properties": properties, "required": required}
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func (types typeSchemas) addFields(t reflect.Type, properties object, required *[]string) {
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && key == "":
			types.addFields(field.Type, properties, required)
		case field.IsExported() && key != "-":
			key = cmp.Or(key, field.Name)
			properties[key] = types.of(field.Type)
			if !strings.Contains(options, "omit") {
				*required = append(*required, key)
			}
		}
	}
}
